package config

import (
	"fmt"
	"unicode/utf8"
)

// The variables that give the secrets.
const (
	OperatorTokenVariable    = "WEIR_OPERATOR_TOKEN"
	MasterKeyVariable        = "WEIR_MASTER_KEY"
	oldOperatorTokenVariable = "WEIR_OLD_OPERATOR_TOKEN"
	oldMasterKeyVariable     = "WEIR_OLD_MASTER_KEY"
	clusterSecretVariable    = "WEIR_CLUSTER_SECRET"
)

// MinSecret is the fewest characters that a secret may have.
const MinSecret = 16

// CheckSecret refuses a secret that is too short.
func CheckSecret(value string) error {
	if n := utf8.RuneCountInString(value); n < MinSecret {
		return fmt.Errorf("it has %d characters; give %d or more", n, MinSecret)
	}
	return nil
}

func checkGivenSecret(value string) error {
	if value == "" {
		return nil
	}
	return CheckSecret(value)
}

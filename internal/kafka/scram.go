package kafka

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"
	"strings"

	"github.com/weir/weir/internal/api"
)

// scramIterations is the least that clients accept. Secrets are random, so more would add nothing.
const scramIterations = 4096

// scram is the server's side of RFC 5802, between the client's two messages.
type scram struct {
	hash        func() hash.Hash
	user, nonce string
	salt        []byte
	binding     string // the client's first words, which its last message repeats
	transcript  string // of the first two messages
}

func scramFields(message string) map[string]string {
	fields := map[string]string{}
	for field := range strings.SplitSeq(message, ",") {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	return fields
}

// beginScram answers the client's first message. It does not look the key up, so it tells nobody whether that exists.
func beginScram(mechanism, first string) (*scram, []byte, error) {
	parts := strings.SplitN(first, ",", 3)
	if len(parts) != 3 || parts[0] != "n" && parts[0] != "y" || scramFields(parts[2])["r"] == "" {
		return nil, nil, api.Errorf(api.Unauthenticated, "the first message of SCRAM is malformed, or asks for channel binding")
	}
	fields := scramFields(parts[2])
	s := &scram{hash: sha256.New, user: fields["n"], nonce: fields["r"] + rand.Text(), binding: parts[0] + "," + parts[1] + ","}
	if mechanism == "SCRAM-SHA-512" {
		s.hash = sha512.New
	}
	s.salt = []byte(rand.Text())
	answer := fmt.Sprintf("r=%s,s=%s,i=%d", s.nonce, base64.StdEncoding.EncodeToString(s.salt), scramIterations)
	s.transcript = parts[2] + "," + answer
	return s, []byte(answer), nil
}

// finish checks the client's proof, and returns the server's.
func (s *scram) finish(last string, secret []byte) (answer []byte, proved bool) {
	signed, encodedProof, _ := strings.Cut(last, ",p=")
	fields := scramFields(signed)
	proof, err := base64.StdEncoding.DecodeString(encodedProof)
	// Older librdkafka puts its own part of the nonce before it a second time, which Kafka accepts.
	if err != nil || !strings.HasSuffix(fields["r"], s.nonce) || fields["c"] != base64.StdEncoding.EncodeToString([]byte(s.binding)) {
		return nil, false
	}
	salted, err := pbkdf2.Key(s.hash, string(secret), s.salt, scramIterations, s.hash().Size())
	if err != nil {
		return nil, false
	}
	transcript := s.transcript + "," + signed
	clientKey := s.sign(salted, "Client Key")
	storedKey := s.hash()
	_, _ = storedKey.Write(clientKey) // A write to a hash never fails.
	expected := s.sign(storedKey.Sum(nil), transcript)
	subtle.XORBytes(expected, expected, clientKey)
	if !hmac.Equal(proof, expected) {
		return nil, false
	}
	return []byte("v=" + base64.StdEncoding.EncodeToString(s.sign(s.sign(salted, "Server Key"), transcript))), true
}

func (s *scram) sign(key []byte, text string) []byte {
	mac := hmac.New(s.hash, key)
	_, _ = mac.Write([]byte(text)) // A write to a hash never fails.
	return mac.Sum(nil)
}

package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
)

// Kafka is the listeners for Kafka's clients. One with no address is off.
type Kafka struct {
	Public   string `setting:"kafka-public"`
	Internal string `setting:"kafka-internal"`
	// The endpoints are the HOST:PORT that clients are told, by default the listeners' own.
	PublicEndpoint   string `setting:"kafka-public-endpoint"`
	InternalEndpoint string `setting:"kafka-internal-endpoint"`
}

func (k Kafka) check() error {
	return errors.Join(
		withPrefix("kafka-public-endpoint", checkKafkaEndpoint(k.PublicEndpoint, k.Public)),
		withPrefix("kafka-internal-endpoint", checkKafkaEndpoint(k.InternalEndpoint, k.Internal)),
	)
}

func checkKafkaEndpoint(endpoint, listener string) error {
	if endpoint == "" {
		return nil
	}
	if listener == "" {
		return errors.New("its listener is off; give that an address too")
	}
	_, _, err := SplitEndpoint(endpoint)
	return err
}

// SplitEndpoint reads HOST:PORT.
func SplitEndpoint(endpoint string) (host string, port int32, err error) {
	host, digits, err := net.SplitHostPort(endpoint)
	number, notNumber := strconv.ParseUint(digits, 10, 16)
	if err != nil || notNumber != nil || host == "" || number == 0 {
		return "", 0, fmt.Errorf("%q is not HOST:PORT; give one such as kafka.example.com:9093, with no scheme", endpoint)
	}
	return host, int32(number), nil
}

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

// debianPython is the one for which Debian installs its Kafka libraries.
const debianPython = "/usr/bin/python3"

func TestOtherLanguagesKafkaClientsProduceAndConsumeInAGroup(t *testing.T) {
	t.Parallel()
	t.Run("kcat", func(t *testing.T) {
		needPrograms(t, "kcat")
		joinLeaveAndResume(t, kafkaProgram(kcatCommand))
	})
	t.Run("confluent-kafka", func(t *testing.T) {
		testkit.Installed(t, "python3-confluent-kafka", exec.Command(debianPython, "-c", "import confluent_kafka").Run())
		joinLeaveAndResume(t, kafkaScript(debianPython, "testdata/kafka/with_confluent_kafka.py"))
	})
	t.Run("kafka-python", func(t *testing.T) {
		testkit.Installed(t, "python3-kafka", exec.Command(debianPython, "-c", "import kafka").Run())
		joinLeaveAndResume(t, kafkaScript(debianPython, "testdata/kafka/with_kafka_python.py"))
	})
	t.Run("KafkaJS", func(t *testing.T) {
		_, err := os.Stat("testdata/kafka/node_modules/kafkajs")
		testkit.Installed(t, "KafkaJS (npm ci in e2e/testdata/kafka)", err)
		joinLeaveAndResume(t, kafkaScript("node", "testdata/kafka/with_kafkajs.mjs"))
	})
}

// kafkaProgram gives the command for a job. One that is to "produce" reads lines, and one that is to "consume" prints them until SIGTERM.
type kafkaProgram func(job string, login kafkaLogin) []string

func kafkaScript(command ...string) kafkaProgram {
	return func(job string, login kafkaLogin) []string {
		return slices.Concat(command, []string{job, login.address, login.user, login.password})
	}
}

func kcatCommand(job string, login kafkaLogin) []string {
	command := []string{
		"kcat", "-b", login.address, "-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanisms=SCRAM-SHA-256",
		"-X", "sasl.username=" + login.user, "-X", "sasl.password=" + login.password,
	}
	if job == "produce" {
		return append(command, "-P", "-t", "logs")
	}
	return append(command, "-u", "-G", "g", "logs")
}

func (p kafkaProgram) produce(t *testing.T, login kafkaLogin, values []string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := p("produce", login)
	producer := exec.CommandContext(ctx, command[0], command[1:]...)
	producer.Stdin = strings.NewReader(strings.Join(values, "\n") + "\n")
	if out, err := producer.CombinedOutput(); err != nil {
		t.Fatalf("the producer ended with %v:\n%s", err, out)
	}
}

func (p kafkaProgram) consume(t *testing.T, login kafkaLogin, handle func(string)) func() {
	command := p("consume", login)
	return inBackground(t, func(ctx context.Context) error {
		var complaints transcript
		consumer := exec.CommandContext(ctx, command[0], command[1:]...)
		consumer.Cancel = func() error { return consumer.Process.Signal(syscall.SIGTERM) }
		consumer.Stderr, consumer.WaitDelay, consumer.SysProcAttr = &complaints, patience, dieWithTests()
		out, err := consumer.StdoutPipe()
		if err == nil {
			err = consumer.Start()
		}
		if err != nil {
			return err
		}
		for lines := bufio.NewScanner(out); lines.Scan(); {
			handle(lines.Text())
		}
		if err := consumer.Wait(); !consumer.ProcessState.Success() {
			return fmt.Errorf("%w\n%s", err, complaints.String())
		}
		return nil
	})
}

package config

import (
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

func deployFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// assignments finds the lines of a file that are a prefix and then NAME=VALUE.
func assignments(t *testing.T, name, prefix string) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^`+prefix+`(\w+)=(.*)$`).FindAllStringSubmatch(deployFile(t, name), -1) {
		env[match[1]] = match[2]
	}
	return env
}

// loadDeployed fails on a variable that is never read, which a real start would pass over in silence.
func loadDeployed(t *testing.T, env map[string]string) Config {
	t.Helper()
	flags, unread := pflag.NewFlagSet("serve", pflag.ContinueOnError), maps.Clone(env)
	AddFlags(flags)
	cfg, err := Load(flags, func(name string) string {
		delete(unread, name)
		return env[name]
	})
	if err != nil || len(unread) > 0 {
		t.Fatalf("error %v; variables that are not settings: %v", err, unread)
	}
	return cfg
}

func TestImageKeepsDataInItsVolumeAndTheOperatorOnLoopback(t *testing.T) {
	cfg := loadDeployed(t, assignments(t, "Dockerfile", "ENV "))
	for _, line := range []string{"VOLUME " + cfg.Data, "EXPOSE " + strings.TrimPrefix(cfg.Public, ":")} {
		if !strings.Contains(deployFile(t, "Dockerfile"), "\n"+line+"\n") {
			t.Errorf("the Dockerfile lacks the line %q", line)
		}
	}
	if !strings.HasPrefix(cfg.Internal, "127.0.0.1:") {
		t.Errorf("the internal listener is at %s", cfg.Internal)
	}
}

func TestUnitKeepsDataWhereItMayWrite(t *testing.T) {
	cfg := loadDeployed(t, assignments(t, "deploy/weir.service", "Environment="))
	if want := "/var/lib/" + assignments(t, "deploy/weir.service", "")["StateDirectory"]; cfg.Data != want {
		t.Errorf("the data folder is %s, want %s", cfg.Data, want)
	}
}

func TestComposeFileMakesOneCluster(t *testing.T) {
	const secret = "a-secret-from-the-environment"
	text := regexp.MustCompile(`\$\{\w+:\?[^}]*\}`).ReplaceAllString(deployFile(t, "deploy/compose.yaml"), secret)
	var file struct {
		Services map[string]struct {
			Environment    map[string]string
			Ports, Volumes []string
		}
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"n1", "n2", "n3"} {
		service, env := file.Services[name], assignments(t, "Dockerfile", "ENV ")
		maps.Copy(env, service.Environment)
		cfg := loadDeployed(t, env)
		port := cfg.Cluster.Listen
		published := cfg.PublicEndpoint + cfg.Public + " " + cfg.InternalEndpoint + cfg.Internal
		for what, pair := range map[string][2]string{
			"name":    {cfg.Cluster.Node, name},
			"peers":   {strings.Join(cfg.Cluster.Peers, " "), "n1" + port + " n2" + port + " n3" + port},
			"secrets": {cfg.OperatorToken + cfg.MasterKey + cfg.Cluster.Secret, strings.Repeat(secret, 3)},
			"Redis":   {cfg.Redis, "redis://:" + secret + "@redis:6379"},
			"volumes": {strings.Join(service.Volumes, " "), name + ":" + cfg.Data},
			"ports":   {strings.Join(service.Ports, " "), strings.ReplaceAll(published, "http://", "")},
		} {
			if pair[0] != pair[1] {
				t.Errorf("%s of %s: %q, want %q", what, name, pair[0], pair[1])
			}
		}
	}
}

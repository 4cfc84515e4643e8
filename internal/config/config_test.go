package config

import (
	"encoding/binary"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/pflag"
)

type variables = map[string]string

func load(t *testing.T, file string, env variables, args ...string) (Config, error) {
	t.Helper()
	if file != "" {
		args = append(args, "--config", writeFile(t, t.TempDir(), "weir.yaml", file))
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags, func(name string) string { return env[name] })
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error = %v; want one with %q", err, word)
		}
	}
}

func TestDefaults(t *testing.T) {
	want := Config{Data: "./weir-data", Public: "127.0.0.1:7480", Internal: "127.0.0.1:7481", Regions: []string{"local"}}
	want.Cluster.Peers, want.TrustedProxies = []string{}, []string{}
	want.HealAfter = 10 * time.Minute
	want.Journals, want.FlushAfter, want.SegmentBytes = 4, time.Minute, 16<<20
	for _, file := range []string{"", "# nothing yet\n", "data:\nregions:\n"} {
		if got, err := load(t, file, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with file %q: %+v, %v", file, got, err)
		}
	}
}

func TestEverySettingHasThreeSources(t *testing.T) {
	settings := map[string]string{
		"data": "d", "public": "127.0.0.1:1", "internal": "127.0.0.1:2", "public-endpoint": "https://a.test/",
		"internal-endpoint": "http://b.test", "tls-cert": "c", "tls-key": "k", "regions": "west, east",
		"redis": "redis://127.0.0.1:3", "log-level": "warn", "demo": "true", "trusted-proxies": "10.0.0.0/8,::1",
		"kafka-public": "127.0.0.1:7", "kafka-internal": "127.0.0.1:8", "kafka-public-endpoint": "a.test:9", "kafka-internal-endpoint": "b.test:9",
		"public-tls-cert": "pc", "public-tls-key": "pk", "internal-tls-cert": "ic", "internal-tls-key": "ik",
		"max-connections": "50", "heal-after": "90s", "journals": "7", "flush-after": "5s", "segment-bytes": "65536",
		"object-store": "s3://logs/prod?region=north", "cache-bytes": "9000000",
	}
	want := Config{
		Data: "d", Public: "127.0.0.1:1", Internal: "127.0.0.1:2", PublicEndpoint: "https://a.test",
		InternalEndpoint: "http://b.test", TLSCert: "c", TLSKey: "k", Regions: []string{"west", "east"},
		Redis: "redis://127.0.0.1:3", LogLevel: slog.LevelWarn, Demo: true, TrustedProxies: []string{"10.0.0.0/8", "::1"},
		PublicTLSCert: "pc", PublicTLSKey: "pk", InternalTLSCert: "ic", InternalTLSKey: "ik",
		MaxConnections: 50, HealAfter: 90 * time.Second, Journals: 7, FlushAfter: 5 * time.Second, SegmentBytes: 65536,
		ObjectStore: "s3://logs/prod?region=north", CacheBytes: 9000000,
		Kafka: Kafka{Public: "127.0.0.1:7", Internal: "127.0.0.1:8", PublicEndpoint: "a.test:9", InternalEndpoint: "b.test:9"},
	}
	inCluster, onNATS := want, want
	inCluster.Cluster = Cluster{
		Node: "n", Listen: "127.0.0.1:4", Peers: []string{"127.0.0.1:5", "127.0.0.1:6"}, CA: "x", Cert: "y", Key: "z",
		Secret: "sixteen characters",
	}
	onNATS.Cluster.Peers = []string{}
	onNATS.NATS = NATS{URL: "nats://127.0.0.1:4", Creds: "w", CA: "x", Cert: "y", Key: "z", Replicas: 3}
	covered := map[string]bool{configFlag: true}
	// The two ways to share a NATS exclude each other.
	for want, more := range map[*Config]map[string]string{
		&inCluster: {
			"node": "n", "cluster-listen": "127.0.0.1:4", "cluster-peers": "127.0.0.1:5, 127.0.0.1:6",
			"cluster-tls-ca": "x", "cluster-tls-cert": "y", "cluster-tls-key": "z",
		},
		&onNATS: {
			"nats": "nats://127.0.0.1:4", "nats-creds": "w", "nats-tls-ca": "x", "nats-tls-cert": "y", "nats-tls-key": "z",
			"nats-replicas": "3",
		},
	} {
		var file string
		var args []string
		secret := variables{clusterSecretVariable: want.Cluster.Secret}
		env := maps.Clone(secret)
		maps.Copy(more, settings)
		for name, value := range more {
			file += name + ": " + value + "\n"
			args = append(args, "--"+name+"="+value)
			env[variableFor(name)], covered[name] = value, true
		}
		check := func(got Config, err error) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, *want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, *want)
			}
		}
		check(load(t, file, secret))
		check(load(t, strings.ReplaceAll(file, "-", "_"), secret))
		check(load(t, "", env))
		check(load(t, "", secret, args...))
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		if !covered[f.Name] {
			t.Errorf("this test does not cover --%s", f.Name)
		}
	})
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	path := writeFile(t, t.TempDir(), "weir.yaml", "data: file\ndemo: true\nlog-level: debug\nregions: [a, b]\n")
	env := variables{"WEIR_CONFIG": path, "WEIR_DATA": "variable", "WEIR_LOG_LEVEL": "error", "WEIR_KEY": "a client's"}
	got, err := load(t, "", env, "--data", "./weir-data", "--demo=false")
	if err != nil || got.Data != "./weir-data" || got.Demo || got.LogLevel != slog.LevelError || len(got.Regions) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestConfigFileFromAnyEditor(t *testing.T) {
	const text = "\ufeffdata: données\r\nregions:\r\n  - west\r\n  - east"
	inUTF16 := func(order binary.AppendByteOrder) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	for _, file := range []string{text, inUTF16(binary.LittleEndian), inUTF16(binary.BigEndian)} {
		got, err := load(t, file, nil)
		if err != nil || got.Data != "données" || !reflect.DeepEqual(got.Regions, []string{"west", "east"}) {
			t.Errorf("file %q: %+v, %v", file, got, err)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		env  variables
		args []string
		want string
	}{
		"unknown key":    {file: "dta: x", want: `unknown key "dta"`},
		"empty unknown":  {file: "dta:", want: `unknown key "dta"`},
		"key twice":      {file: "tls-key: a\ntls_key: b", want: "tls-key is given twice"},
		"syntax":         {file: "data: a\n\tpublic: b", want: "line 2"},
		"not a map":      {file: "- data", want: "weir.yaml"},
		"wrong type":     {file: "data: true", want: "'data'"},
		"nested":         {file: "redis: {url: x}", want: "'redis'"},
		"no regions":     {file: "regions: []", want: "regions: name at least one"},
		"missing file":   {args: []string{"--config", "absent.yaml"}, want: "absent.yaml"},
		"no folder":      {args: []string{"--data="}, want: "data: name a folder"},
		"bare port":      {args: []string{"--public", "7480"}, want: `public: "7480"`},
		"port too high":  {args: []string{"--internal", ":70000"}, want: `internal: ":70000"`},
		"half of TLS":    {args: []string{"--tls-cert", "c"}, want: "tls-key"},
		"region name":    {args: []string{"--regions", "a,EU"}, want: `regions: "EU"`},
		"endpoint":       {args: []string{"--public-endpoint", "a.test"}, want: "public-endpoint:"},
		"level":          {args: []string{"--log-level", "loud"}, want: "log-level"},
		"negative cap":   {args: []string{"--max-connections=-1"}, want: "max-connections: give a positive"},
		"no time":        {args: []string{"--heal-after", "0s"}, want: "heal-after: give a positive"},
		"no unit":        {file: "heal-after: 600", want: `'heal-after' "600" is not a duration`},
		"not a boolean":  {env: variables{"WEIR_DEMO": "perhaps"}, want: "demo"},
		"short token":    {env: variables{"WEIR_OPERATOR_TOKEN": "hunter2"}, want: "WEIR_OPERATOR_TOKEN: it has 7"},
		"short key":      {env: variables{"WEIR_MASTER_KEY": "hunter2"}, want: "WEIR_MASTER_KEY: it has 7"},
		"Redis password": {env: variables{"WEIR_REDIS": "redis://:hunter2/x@127.0.0.1"}, want: "redis: give a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, c.file, c.env, c.args...)
			wantError(t, err, c.want)
			if err != nil && strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows a secret: %v", err)
			}
		})
	}
}

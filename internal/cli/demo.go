package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"text/template"

	"github.com/weir/weir/internal/node"
)

// The commands stand together with no comments among them, so that one paste runs them all in any POSIX shell, or zsh.
// The long heartbeat interval keeps the lease alive for someone who pastes them one at a time.
var demoText = template.Must(template.New("demo").Funcs(template.FuncMap{"quote": shellQuote}).Parse(`
{{- $curl := printf "curl -sS -u %s" (quote .Key)}}
{{- if .SelfSignedCert}}{{$curl = printf "%s --cacert %s" $curl (quote .SelfSignedCert)}}{{end}}
{{- $logset := printf "%s/v1/regions/%s/logsets/default" .PublicURL .Region}}
{{- $records := printf "%s/topics/%s/records" $logset .Topic}}
{{- $consumer := printf "%s/groups/demo/consumers/me" $logset}}
Weir is running, with the tenant "{{.Tenant}}" and sample records in its topic "{{.Topic}}".

  Public endpoint    {{.PublicURL}}
  Internal endpoint  {{.InternalURL}}
  Console            {{.PublicURL}}/console/
  Key                {{.Key}}

Paste these into another terminal to write a record, register a consumer and fetch:

  {{$curl}} {{quote $records}} -d '{"level":"info","message":"hello, Weir"}'
  LEASE=$({{$curl}} -X PUT {{quote $consumer}} -d '{"topic_ids":["{{.Topic}}"],"offset_start_time":"begin","heartbeat_interval":300}' | sed 's/.*"lease":"\([^"]*\)".*/\1/')
  {{$curl}} {{quote (printf "%s/fetch" $consumer)}} -d '{"lease":"'"$LEASE"'"}'

To read on, fetch again with the reply's "cursor" and "commit":true. The command line does that for you:

  {{.Weir}} consume {{.Topic}} --group cli --from begin{{.Flags}}
{{- if .Kafka}}

Kafka's clients work too:

  kcat -b {{quote .Kafka}} -X security.protocol=SASL_{{if .TLS}}SSL{{else}}PLAINTEXT{{end}} -X sasl.mechanisms=PLAIN
{{- if .SelfSignedCert}} -X ssl.ca.location={{quote .SelfSignedCert}}{{end}}
{{- ""}} -X sasl.username={{.KeyID}} -X sasl.password={{quote .Secret}} -C -t {{.Topic}} -e
{{- end}}

Ctrl-C stops Weir.

`))

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func printDemo(w io.Writer, demo node.Demo, profileSaved bool) error {
	// The command is spelt as this process's was, and names the demo's profile if another would be used.
	weir := os.Args[0]
	if !plainWord.MatchString(weir) {
		weir = shellQuote(weir)
	}
	if !profileSaved {
		weir = "WEIR_ENDPOINT=" + shellQuote(demo.PublicURL) + " WEIR_KEY=" + shellQuote(demo.Key) + " " + weir
	}
	var flags string
	if p, err := new(connection).resolve(); profileSaved && (err != nil || p.Key != demo.Key || p.Endpoint != demo.PublicURL) {
		flags = " --profile " + demoProfile
	}
	// One write, so that no log line can land inside a command on a shared terminal.
	var text strings.Builder
	shown := struct {
		node.Demo
		Weir, Flags string
	}{demo, weir, flags}
	if err := demoText.Execute(&text, shown); err != nil {
		return err
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

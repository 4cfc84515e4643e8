package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
)

const (
	syslogLines  = 300_000
	syslogTarget = 20_000 // lines a second
	recipesPage  = "docs/shippers.md"
)

var (
	syslogRecipe = regexp.MustCompile("(?s)```conf\n(.*?)```")
	syslogReady  = regexp.MustCompile(`syslog-ng starting up`)
)

// syslogScenario times the printed recipe on one file, from syslog-ng's start until Weir has the last line.
func syslogScenario(ctx context.Context, weirBinary, _, dir string, load *workload) (rows []row, err error) {
	started, err := startWeir(ctx, weirBinary, filepath.Join(dir, "syslog-data"), load)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, started.stop(ctx)) }()
	w, ok := started.(*weir)
	if !ok {
		return nil, fmt.Errorf("the server is a %T", started)
	}
	if err := writeSyslogFiles(w, dir); err != nil {
		return nil, err
	}
	start := time.Now()
	shipper, _, err := startProcess(ctx, syslogReady, []string{"WEIR_KEY=" + w.token}, "syslog-ng", "--foreground", "--no-caps", "--stderr",
		"--cfgfile", dir+"/syslog.conf", "--persist-file", dir+"/syslog.persist", "--pidfile", dir+"/syslog.pid", "--control", dir+"/syslog.ctl")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, shipper.stop()) }()
	if err := awaitSyslogLines(ctx, w); err != nil {
		return nil, err
	}
	rate := syslogLines / time.Since(start).Seconds()
	return []row{{
		measure: fmt.Sprintf("syslog-ng's recipe, on %d lines", syslogLines), weir: writeRate.format(rate),
		target: "at least " + writeRate.format(syslogTarget), met: rate >= syslogTarget,
	}}, nil
}

// writeSyslogFiles writes the log, and the recipe with this server's address, topic and folder.
func writeSyslogFiles(w *weir, dir string) error {
	page, err := os.ReadFile(recipesPage)
	if err != nil {
		return err
	}
	match := syslogRecipe.FindSubmatch(page)
	if match == nil {
		return fmt.Errorf("%s has no recipe for syslog-ng", recipesPage)
	}
	local := strings.NewReplacer("http://127.0.0.1:7480", w.endpoints[0], "/topics/logs/", "/topics/"+w.topic+"/", "/var/log/app", dir)
	if err := os.WriteFile(filepath.Join(dir, "syslog.conf"), []byte("@version: 3.35\n"+local.Replace(string(match[1]))), 0o600); err != nil {
		return err
	}
	var lines []byte
	for n := range syslogLines {
		lines = append(lines, w.load.nth(n)...)
		lines = append(lines, '\n')
	}
	return os.WriteFile(filepath.Join(dir, "app.log"), lines, 0o600)
}

func awaitSyslogLines(ctx context.Context, w *weir) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		var topic api.Topic
		if err := w.call(ctx, http.MethodGet, w.logset+"/topics/"+w.topic, nil, &topic); err != nil {
			return err
		}
		stored := 0
		for _, p := range topic.Partitions {
			stored += int(p.End - p.Start)
		}
		if stored == syslogLines {
			return nil
		}
		if err := receiveFrom(ctx, time.After(50*time.Millisecond)); err != nil {
			return fmt.Errorf("%d records were stored for %d lines: %w", stored, syslogLines, err)
		}
	}
}

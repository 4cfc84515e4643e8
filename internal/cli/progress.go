package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay keeps a bar off the screen for work that is over at once.
const progressDelay = 300 * time.Millisecond

// The units of a bar.
var (
	inBytes   = []progressbar.Option{progressbar.OptionShowBytes(true)}
	inRecords = []progressbar.Option{progressbar.OptionShowIts(), progressbar.OptionSetItsString("records")}
)

// progressBar shows long work on a terminal, and keeps messages clear of it. It is safe for concurrent use.
type progressBar struct {
	out   io.Writer
	began time.Time

	mu      sync.Mutex
	bar     *progressbar.ProgressBar // nil if none is to be shown
	unshown int
}

// newProgressBar takes a total of -1 for work of unknown length.
func newProgressBar(out io.Writer, wanted bool, label string, total int64, unit []progressbar.Option) *progressBar {
	p := &progressBar{out: out, began: time.Now()}
	if wanted && isTerminal(out) {
		p.bar = progressbar.NewOptions64(total, append([]progressbar.Option{
			progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(label), progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100 * time.Millisecond),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0),
		}, unit...)...)
	}
	return p
}

func (p *progressBar) add(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unshown += n
	if p.bar != nil && time.Since(p.began) > progressDelay {
		_ = p.bar.Add(p.unshown) // A file that outgrows its bar is no fault.
		p.unshown = 0
	}
}

// set is for work whose length may change.
func (p *progressBar) set(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && total > 0 {
		p.bar.ChangeMax64(total)
		_ = p.bar.Set64(done) // The work does not depend on the terminal.
	}
}

// Write counts bytes.
func (p *progressBar) Write(b []byte) (int, error) {
	p.add(len(b))
	return len(b), nil
}

// say prints a message on a line of its own.
func (p *progressBar) say(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.out, "weir:", safe(message))
}

// hide clears the bar until it next moves, for other output to the same terminal.
func (p *progressBar) hide() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progressBar) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.bar = nil
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear() // The work does not depend on the terminal.
	}
}

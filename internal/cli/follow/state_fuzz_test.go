package follow

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/cli/source"
	"github.com/weir/weir/internal/record"
)

// FuzzState: a state is refused by its folder's name, or else reading can go on from it, and it can be stored and loaded again.
func FuzzState(f *testing.F) {
	const log = "a,b\n1,2\n"
	head := []byte(strings.Repeat(log, headBytes/len(log)))
	sound := &file{Log: "/a.csv", Path: "/a.csv", Head: fingerprintOf(head), Before: &position{}}
	if _, err := source.ReadPiece(wholePiece(log), &sound.Place, source.Options{Format: source.CSV}, (*record.Record).Check); err != nil {
		f.Fatal(err)
	}
	soundText, err := json.Marshal(state{Version: stateVersion, Topic: "logs", Files: []*file{sound}, Pending: &pendingBatch{Records: 1}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(soundText)
	for _, damaged := range []string{
		`null`, `{"Offset":-1}`, `{"Head":{"Length":-1,"Sums":[1]}}`, `{"Place":{"Format":"lines","Column":-1}}`,
		`{"Place":{"Format":"csv","Table":{"Keys":[""],"Named":2,"Delimiter":44}}}`,
	} {
		f.Add([]byte(`{"Version":1,"Topic":"logs","Files":[` + damaged + `]}`))
	}
	d := &folder{dir: f.TempDir()}
	load := func(t *testing.T, text []byte) (*state, error) {
		if err := os.WriteFile(filepath.Join(d.dir, stateFile), text, 0o600); err != nil {
			t.Fatal(err)
		}
		s := &state{Topic: "logs"}
		return s, d.load(s)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := load(t, text)
		if err != nil {
			if !strings.Contains(err.Error(), d.dir) || string(text) == string(soundText) {
				t.Fatal(err)
			}
			return
		}
		again, err := json.Marshal(s)
		if err != nil {
			return // encoding/json reads some times that it does not write.
		}
		if _, err := load(t, again); err != nil {
			t.Fatalf("%s is refused: %v", again, err)
		}
		for _, file := range s.Files {
			if file.Offset < 0 || file.Head.agrees(head) && file.Head.Length == 0 {
				t.Fatalf("took %+v", file)
			}
			_, _ = source.ReadPiece(wholePiece(log), &file.Place, source.Options{}, (*record.Record).Check) // It must not panic.
		}
	})
}

func wholePiece(text string) source.Piece {
	return source.Piece{Name: "a.csv", Data: []byte(text), End: source.Ended, Full: func() bool { return false }}
}

package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/store/broker"
)

// held makes contents in which each word is the key at that revision. "." is none, "-a" deletes a, and "H" is a horizon
// that has forgotten all before it.
func held(words string) contents {
	c := contents{}
	for i, word := range strings.Fields(words) {
		m := broker.Message{Seq: Revision(i + 1), Key: word, Data: []byte("{}")}
		if key, deleted := strings.CutPrefix(word, "-"); deleted {
			m.Key, m.Data = key, nil
		}
		if word == "H" {
			m.Key, m.Data = horizonKey, []byte(`{"forgotten":`+string(rune('0'+i))+`}`)
		}
		if word != "." {
			c[m.Key] = m
		}
	}
	return c
}

func TestComparingACatalogWithItsSpare(t *testing.T) {
	for name, c := range map[string]struct{ marked, spare, catalog, want string }{
		"equal":                         {"a b", "a b", "a b", ""},
		"the spare is behind":           {"a", "a", "a b -a", ""},
		"no spare yet":                  {"", "", "a b", ""},
		"no mark":                       {"", "a b", "a", "put back b"},
		"a hole":                        {"a b c", "a b c", "a . c", "put back b"},
		"rolled back":                   {"a b a", "a b a", "a b", "put back a"},
		"a lost deletion":               {"a -a b", "a -a b", "a . b", "put back a"},
		"a hole in the spare":           {"a b c", "a . c", "a b c", "recopy b"},
		"a lost spare":                  {"a b", "", "a b", "recopy a b"},
		"different holes":               {"a b c", ". b c", "a . c", "put back b, recopy a"},
		"the same hole":                 {"a b c", "a . c", "a . c", "lost"},
		"both cut":                      {"a b c", "a b", "a", "put back b, lost"},
		"both rolled back":              {"a a b", "a . b", "a . b", "lost"},
		"a deletion is being forgotten": {"b -a H", "b . H", "b -a H", ""},
		"an old document is lost":       {"a b H", "a b H", ". b H", "put back a"},
		"forgotten, and back":           {". b H", ". b H", "a b H", "revived a"},
		"forgotten, and back as spare":  {". b H", "a b H", ". b H", "revived spare a"},
	} {
		t.Run(name, func(t *testing.T) {
			mark := broker.Mark{Last: held(c.marked).last()}
			mark.Count, mark.Sum, _ = held(c.marked).tally(mark.Last)
			f, err := compare(mark, held(c.spare), held(c.catalog).last(), held(c.catalog))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for what, messages := range map[string][]broker.Message{
				"put back": f.putBack, "recopy": f.recopy, "revived": f.revived, "revived spare": f.revivedSpares,
			} {
				if len(messages) > 0 {
					got = append(got, what+" "+strings.Join(keysOf(messages), " "))
				}
			}
			slices.Sort(got)
			if f.lost {
				got = append(got, "lost")
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedBlock     = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan        = regexp.MustCompile("`[^`\n]*`")
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readPage takes a path from the root of the repository.
func readPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", page))
	must(t, err)
	return string(text)
}

func docsPages(t *testing.T, patterns ...string) (pages []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob("../docs/" + pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, file := range found {
			pages = append(pages, "docs/"+filepath.Base(file))
		}
	}
	return pages
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	for _, heading := range markdownHeading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestDocsLinksResolve(t *testing.T) {
	for _, page := range append(docsPages(t, "*.md"), "README.md") {
		prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(readPage(t, page), ""), "")
		for _, link := range markdownLink.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readPage(t, target)), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, link[1])
			}
		}
	}
}

func TestDocsAreAllInTheReadmeTable(t *testing.T) {
	readme := readPage(t, "README.md")
	for _, page := range docsPages(t, "*.md", "*.yaml") {
		if !regexp.MustCompile(`(?m)^\| \[[^]]+\]\(` + regexp.QuoteMeta(page) + `\) \|`).MatchString(readme) {
			t.Errorf("the README's table has no row for %s", page)
		}
	}
}

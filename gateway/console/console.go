// Package console serves the web console: static files, built into the binary, that call the public API.
//
// It sets no cookie. The key stays in the tab's session storage and is sent as a header, which another site cannot make a
// browser do, and the console can do nothing that the key could not.
//
// Another program can serve [Handler] at [Path], on an origin that also serves the API.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

// Path is where the console is served.
const Path = "/console/"

//go:embed static
var files embed.FS

// policy allows the console's own files and calls, and no way to turn text into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the files under Path.
func Handler() http.Handler {
	static, _ := fs.Sub(files, "static") // It fails only on a malformed name.
	serve := http.StripPrefix(Path, http.FileServerFS(static))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")
		serve.ServeHTTP(w, r)
	})
}

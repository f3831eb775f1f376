// Package ui serves the web UI: ES modules and a stylesheet, embedded as they are written.
//
// The pages use only the public API, and load nothing from another host. They
// cannot turn text into markup, since the policy makes the browser refuse every
// way of doing so. Access control is the API server's job.
package ui

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed assets
var embedded embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the paths below /ui/.
func Handler() http.Handler {
	assets, _ := fs.Sub(embedded, "assets") // fails only for a malformed name
	files := http.StripPrefix("/ui", http.FileServerFS(assets))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ui/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		files.ServeHTTP(w, r)
	})
	return mux
}

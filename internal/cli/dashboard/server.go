// Package dashboard serves releases as a web page, on loopback. It has no rights of its own: every read and write goes to
// the API server as the user.
//
// Pages are drawn here, from package view, and html/template escapes the cluster's text. The browser gets an empty
// shell for every address. Its script then asks /view for the content once a second, with the token, and patches the page.
package dashboard

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"net/http"
	"strings"

	"github.com/kiln-operator/kiln/internal/cli/render"
)

var (
	//go:embed static
	static embed.FS
	//go:embed templates
	templateFiles embed.FS
)

// Options says what a dashboard shows, and to whom.
type Options struct {
	Cluster Cluster
	// Context is the name of the kubeconfig's context, and User that of the user. Either is empty if it is not known.
	Context, User string
	// Namespace is the one that Cluster reads, or empty for all.
	Namespace string
	// Scope gives the flags that choose the cluster and a namespace, for the commands that pages suggest.
	Scope func(namespace string) string
}

// Server is the dashboard's http.Handler.
type Server struct {
	options   Options
	guard     *guard
	rights    *rights
	routes    *http.ServeMux
	templates *template.Template
}

// New makes a dashboard with a new token.
func New(options Options) *Server {
	s := &Server{options: options, guard: newGuard(), rights: newRights(options.Cluster), routes: http.NewServeMux()}
	s.templates = template.Must(template.New("").Funcs(templateFunctions).ParseFS(templateFiles, "templates/*.html"))
	for path, build := range map[string]func(*request) content{
		"/{$}": (*request).fleet, "/releases/{namespace}/{name}": (*request).release, "/policies": (*request).policies, "/freezes": (*request).freezes,
	} {
		s.routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "static/shell.html") })
		s.routes.Handle("GET /view"+path, s.guard.withToken(func(w http.ResponseWriter, r *http.Request) { s.draw(w, r, build) }))
	}
	s.routes.Handle("GET /static/{file}", http.FileServerFS(static))
	s.routes.HandleFunc("POST /session", s.guard.startSession)
	s.routes.Handle("POST /steer", s.guard.withToken(s.steer))
	return s
}

// URL is the launch URL for a listener's address. Whoever has it acts as the user. The token is in the fragment, which a
// browser sends to no server.
func (s *Server) URL(address string) string { return "http://" + address + "/#token=" + s.guard.token }

// SingleUseURL is like URL, but works only once. It is for a browser's command line, which other users of the machine can read.
func (s *Server) SingleUseURL(address string) string {
	return "http://" + address + "/#token=" + s.guard.newTicket()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	if checkHostAndOrigin(w, r) {
		s.routes.ServeHTTP(w, r)
	}
}

func (s *Server) draw(w http.ResponseWriter, r *http.Request, build func(*request) content) {
	req := s.newRequest(r)
	var drawn bytes.Buffer
	if err := s.templates.ExecuteTemplate(&drawn, "page.html", req.page(build(req))); err != nil {
		reply(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	writeClean(w, drawn.String())
}

// reply sends text for a person.
func reply(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	writeClean(w, text)
}

// writeClean replaces the characters that are no markup but can still mislead, such as one that turns text around.
func writeClean(w io.Writer, text string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = render.Clean(line)
	}
	// An error means that the browser has left.
	_, _ = io.WriteString(w, strings.Join(lines, "\n"))
}

package dashboard

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// contentPolicy lets a page load only the dashboard's own files, with no inline script or style, and lets no page frame it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types kiln"

// ticketLife is how long a browser may take to start.
const ticketLife = 2 * time.Minute

func setSecurityHeaders(header http.Header) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		header.Set(name, value)
	}
}

// checkHostAndOrigin refuses a request that another site has caused, and reports whether to go on.
func checkHostAndOrigin(w http.ResponseWriter, r *http.Request) bool {
	// A site can point its own name at 127.0.0.1, and is then of the same origin as this server. Its name is still in Host.
	// The port may differ from the listener's, as through ssh -L.
	if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname()) {
		reply(w, http.StatusForbidden, "The dashboard answers only as 127.0.0.1 or localhost.")
		return false
	}
	// A browser leaves Origin out only of a request that reads.
	origin, reads := r.Header.Get("Origin"), r.Method == http.MethodGet || r.Method == http.MethodHead
	if origin != "http://"+r.Host && (origin != "" || !reads) {
		reply(w, http.StatusForbidden, "The dashboard takes requests only from its own page.")
		return false
	}
	return true
}

// guard has the token. It travels in a header and not in a cookie, which a browser would send to every port of the machine.
type guard struct {
	token string

	mu sync.Mutex
	// ticket can be exchanged for the token once, until it expires.
	ticket  string
	expires time.Time
}

func newGuard() *guard { return &guard{token: rand.Text()} }

func (g *guard) newTicket() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ticket, g.expires = rand.Text(), time.Now().Add(ticketLife)
	return g.ticket
}

func (g *guard) useTicket(r *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !time.Now().Before(g.expires) || !hasBearerToken(r, g.ticket) {
		return false
	}
	g.expires = time.Time{}
	return true
}

func hasBearerToken(r *http.Request, secret string) bool {
	given, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return found && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

const needsToken = "Open the address that kubectl kiln dashboard has printed. It ends in a token, which is new at each start."

func (g *guard) withToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !hasBearerToken(r, g.token) {
			reply(w, http.StatusUnauthorized, needsToken)
			return
		}
		next(w, r)
	}
}

// startSession gives the token for what a launch URL has.
func (g *guard) startSession(w http.ResponseWriter, r *http.Request) {
	if !hasBearerToken(r, g.token) && !g.useTicket(r) {
		reply(w, http.StatusUnauthorized, needsToken)
		return
	}
	reply(w, http.StatusOK, g.token)
}

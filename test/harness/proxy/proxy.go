// Package proxy stands between a client and a sandbox's API server, to delay watches and to fail or delay requests.
package proxy

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kiln-operator/kiln/hack/sandbox"
)

// A Fault is what happens to one request. The zero value passes it on.
type Fault struct {
	// Delay holds the request back.
	Delay time.Duration
	// Status, such as 500, is answered in place of the API server's reply.
	Status int
	// Performed lets the API server act on the request first, so that only its reply is lost.
	Performed bool
}

// A Rule chooses the fault for each request. It is called from many goroutines.
type Rule func(*http.Request) Fault

// A Proxy passes requests on with the client's own credentials.
type Proxy struct {
	// URL takes the place of the API server's. The sandbox's certificate authority is good for it.
	URL string

	server     *http.Server
	forward    *httputil.ReverseProxy
	rule       atomic.Pointer[Rule]
	watchDelay atomic.Int64
	cut        atomic.Pointer[chan struct{}]
}

// Start starts a proxy on a free loopback port.
func Start(s *sandbox.Sandbox) (*Proxy, error) {
	target, err := url.Parse(s.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p, quiet := &Proxy{URL: "https://" + listener.Addr().String()}, log.New(io.Discard, "", 0)
	p.cut.Store(new(make(chan struct{})))
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error {
			if IsWatch(response.Request) {
				response.Body = delay(response.Request.Context(), response.Body, func() time.Duration { return time.Duration(p.watchDelay.Load()) })
			}
			return nil
		},
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ErrorLog: quiet}
	cert, key := s.ServingCert()
	go func() { _ = p.server.ServeTLS(listener, cert, key) }() // It returns when the proxy is closed.
	return p, nil
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() error { return p.server.Close() }

// DelayWatches makes every watch event from now on arrive this much later, in order.
func (p *Proxy) DelayWatches(by time.Duration) { p.watchDelay.Store(int64(by)) }

// CutWatches breaks the watches that are open.
func (p *Proxy) CutWatches() { close(*p.cut.Swap(new(make(chan struct{})))) }

// SetRule replaces the rule. Nil passes everything on.
func (p *Proxy) SetRule(rule Rule) { p.rule.Store(&rule) }

// IsWatch reports whether a request opens a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	var fault Fault
	if rule := p.rule.Load(); rule != nil && *rule != nil {
		fault = (*rule)(r)
	}
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
		// A return would send "200 OK".
		panic(http.ErrAbortHandler)
	}
	switch {
	case fault.Status != 0:
		if fault.Performed && !IsWatch(r) {
			p.forward.ServeHTTP(discard{}, r)
		}
		status := apierrors.NewGenericServerResponse(fault.Status, r.Method, schema.GroupResource{}, "", "injected by the proxy", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(fault.Status)
		_ = json.NewEncoder(w).Encode(status) // The client may have gone.
	case IsWatch(r):
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		cut := *p.cut.Load()
		go func() {
			select {
			case <-cut:
				cancel()
			case <-ctx.Done():
			}
		}()
		p.forward.ServeHTTP(w, r.WithContext(ctx))
	default:
		p.forward.ServeHTTP(w, r)
	}
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(b []byte) (int, error) { return len(b), nil }
func (discard) WriteHeader(int)             {}

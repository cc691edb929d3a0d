// Package routing observes and changes what carries a target's requests: Kiln's two Services, and the annotation on
// the Gateway API routes that send to the user's Service. What they should be is up to package release/routes.
package routing

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/target"
)

// Subject is the requests that a release splits for one target.
type Subject struct {
	Namespace, Release, Service string
	// Routes limits the routes to these, if it is not empty.
	Routes []api.RouteRef
}

// covers reports whether a release is about a route: it is to be split, or still is.
func (s Subject) covers(r route) bool {
	named := len(s.Routes) == 0 || slices.ContainsFunc(s.Routes, func(ref api.RouteRef) bool { return ref.Defaulted() == r.RouteRef })
	return named && r.sendsTo(s.Service)
}

type serviceFeed = feed.Feed[*corev1.Service, *corev1.Service]

// Session watches a Subject, and acts on it. It is for one goroutine at a time.
type Session struct {
	Subject
	cluster *cluster.Cluster
	// user has the user's Service, and own has Kiln's.
	user, own *serviceFeed
	// routes is by kind. A route that has nothing to do with the Service is kept as nil.
	routes map[string]*feed.Feed[*document.Document, *route]
	// problem is why the last Act failed.
	problem string
}

// Open starts a session, which lasts until Close or the end of ctx. notify is called whenever Observe may have something
// new, and must not block.
func Open(ctx context.Context, c *cluster.Cluster, subject Subject, notify func()) *Session {
	services := feed.SourceOf(c.Watches, "services", c.Core.Services, subject.Namespace)
	keep := func(service, _ *corev1.Service) *corev1.Service {
		kept := *service
		kept.ManagedFields = nil
		return &kept
	}
	s := &Session{
		Subject: subject, cluster: c, routes: map[string]*feed.Feed[*document.Document, *route]{},
		user: feed.OpenShared(ctx, services, feed.Filter{Fields: "metadata.name=" + subject.Service}, keep, notify),
		own:  feed.OpenShared(ctx, services, feed.Filter{Labels: api.LabelService + "=" + subject.Service}, keep, notify),
	}
	for _, kind := range routeKinds {
		routes := feed.SourceOf(c.Watches, kind, routesOf(c, subject.Namespace, kind).In, subject.Namespace)
		s.routes[kind] = feed.OpenShared(ctx, routes, feed.Filter{}, func(d *document.Document, _ *route) *route {
			if r := readRoute(kind, d); subject.covers(r) || r.splitBy(subject.Release, subject.Service) != "" {
				return &r
			}
			return nil
		}, notify)
	}
	return s
}

// Close ends the session's watches.
func (s *Session) Close() {
	s.user.Close()
	s.own.Close()
	for _, f := range s.routes {
		f.Close()
	}
}

// Observe reads the session's watches. It makes no request.
func (s *Session) Observe() target.Routing {
	loaded := true
	for _, status := range []func() (bool, error){s.user.Status, s.own.Status, s.routes[api.KindHTTPRoute].Status, s.routes[api.KindGRPCRoute].Status} {
		synced, err := status()
		switch {
		case apierrors.IsNotFound(err):
			// The cluster does not have this kind of route.
		case err != nil:
			return target.Routing{Loaded: true, Trouble: err.Error()}
		default:
			loaded = loaded && synced
		}
	}
	if !loaded {
		return target.Routing{}
	}
	seen := target.Routing{Loaded: true, HasService: s.user.Get(s.Namespace, s.Service) != nil, Problem: s.problem}
	observe := func(suffix string) *target.PodLabel {
		service := s.own.Get(s.Namespace, s.Service+suffix)
		switch {
		case service == nil:
		case service.Labels[api.LabelRelease] != s.Release:
			seen.OtherRelease = service.Labels[api.LabelRelease]
		default:
			return labelOf(service)
		}
		return nil
	}
	seen.Stable, seen.New = observe(split.StableSuffix), observe(split.NewSuffix)
	for _, r := range s.watchedRoutes() {
		seen.Routes = append(seen.Routes, r.observe(s.Release, s.Service))
	}
	return seen
}

func (s *Session) watchedRoutes() (routes []route) {
	for _, kind := range routeKinds {
		for _, r := range s.routes[kind].Select(s.Namespace, func(r *route) bool { return r != nil }) {
			routes = append(routes, *r)
		}
	}
	return routes
}

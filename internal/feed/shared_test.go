package feed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// podServer is the part of an API server that a shared watch needs. Its watches have no filter. The clock is simulated.
type podServer struct {
	mu     sync.Mutex
	pods   map[types.NamespacedName]*corev1.Pod
	events []watch.Event
	// listTakes is how long the answer to a list is on its way, and watchLag how long an event is.
	listTakes, watchLag time.Duration
	// down fails every request, and watchesDown only watches.
	down, watchesDown error
	// watches has the namespace of each that is open.
	watches map[*watch.RaceFreeFakeWatcher]string
}

func newPodServer() *podServer {
	return &podServer{pods: map[types.NamespacedName]*corev1.Pod{}, watches: map[*watch.RaceFreeFakeWatcher]string{}}
}

// set creates or relabels a pod. With no app it deletes it.
func (s *podServer) set(namespace, name, app string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, version := types.NamespacedName{Namespace: namespace, Name: name}, strconv.Itoa(len(s.events)+2)
	event := watch.Event{Type: watch.Modified}
	p := s.pods[key].DeepCopy()
	switch {
	case p == nil && app == "":
		return
	case p == nil:
		event.Type, p = watch.Added, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(version)}}
	}
	p.ResourceVersion, event.Object, s.pods[key] = version, p, p
	if app == "" {
		event.Type = watch.Deleted
		delete(s.pods, key)
	} else {
		p.Labels = map[string]string{"app": app}
	}
	s.events = append(s.events, event)
}

func (s *podServer) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *podServer) cutWatches() {
	s.change(func() {
		for w := range s.watches {
			w.Stop()
		}
	})
}

func (s *podServer) watched() (namespaces []string) {
	s.change(func() { namespaces = slices.Sorted(maps.Values(s.watches)) })
	return namespaces
}

func (s *podServer) In(namespace string) podClient { return podClient{s, namespace} }

type podClient struct {
	*podServer
	namespace string
}

func (c podClient) covers(o Object) bool { return c.namespace == "" || c.namespace == o.GetNamespace() }

func (c podClient) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	selector, err := labels.Parse(options.LabelSelector)
	list, takes := &corev1.PodList{}, time.Duration(0)
	c.change(func() {
		list.ResourceVersion, takes, err = strconv.Itoa(len(c.events)+1), c.listTakes, errors.Join(err, c.down)
		for _, p := range c.pods {
			if c.covers(p) && selector.Matches(labels.Set(p.Labels)) && strings.HasSuffix("metadata.name="+p.Name, options.FieldSelector) {
				list.Items = append(list.Items, *p)
			}
		}
	})
	time.Sleep(takes)
	return list, err
}

func (c podClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down != nil || c.watchesDown != nil || options.SendInitialEvents != nil {
		return nil, errors.Join(c.down, c.watchesDown, errors.New("no stream"))
	}
	from, err := strconv.Atoi(options.ResourceVersion)
	w, lag := watch.NewRaceFreeFake(), c.watchLag
	c.watches[w] = c.namespace
	go func() {
		defer c.change(func() { delete(c.watches, w) })
		for next := from - 1; ctx.Err() == nil && !w.IsStopped(); {
			var due []watch.Event
			c.change(func() { due, next = c.events[next:], len(c.events) })
			time.Sleep(lag + 10*time.Millisecond)
			for _, event := range due {
				if c.covers(event.Object.(Object)) {
					w.Action(event.Type, event.Object)
				}
			}
		}
	}()
	return w, err
}

func describePod(p *corev1.Pod, _ string) string { return p.Name + "@" + p.ResourceVersion }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// onServer gives a test a server, and lets its goroutines end afterwards.
func onServer(t *testing.T, test func(ctx context.Context, g *WithT, server *podServer)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer pass(time.Minute)
		defer cancel()
		test(ctx, NewWithT(t), newPodServer())
	})
}

func TestOnlyTheFirstFeedsHaveAWatchOfTheirOwn(t *testing.T) {
	for allNamespaces, want := range map[bool][]string{true: {"", "a", "a"}, false: {"a", "a", "a", "b"}} {
		onServer(t, func(ctx context.Context, g *WithT, server *podServer) {
			shared := NewShared(ctx, 2, allNamespaces)
			var feeds []*Feed[*corev1.Pod, string]
			open := func(namespace string, filter Filter) {
				feeds = append(feeds, OpenShared(ctx, SourceOf(shared, "pods", server.In, namespace), filter, describePod, func() {}))
				pass(time.Second)
			}
			for _, namespace := range []string{"a", "a", "a", "a", "b", "b"} {
				open(namespace, Filter{Labels: "app=web"})
			}
			g.Expect(server.watched()).To(Equal(want))

			open("c", Filter{Fields: "spec.nodeName=n"})
			g.Expect(server.watched()).To(ContainElement("c"), "only the API server knows that field")

			for _, f := range feeds {
				f.Close()
			}
			pass(time.Second)
			g.Expect(server.watched()).To(BeEmpty())
			open("d", Filter{})
			g.Expect(server.watched()).To(Equal([]string{"d"}))
		})
	}
}

func TestAFeedOnASharedWatchSaysWhenThatIsBroken(t *testing.T) {
	onServer(t, func(ctx context.Context, g *WithT, server *podServer) {
		f := OpenShared(ctx, SourceOf(NewShared(ctx, 0, true), "pods", server.In, "a"), Filter{}, describePod, func() {})
		pass(time.Minute)
		down := errors.New("connection refused")
		server.change(func() { server.down = down })
		server.cutWatches()
		server.set("a", "web-0", "web")
		pass(time.Second)
		_, err := f.Status()
		g.Expect(err).To(MatchError(down))

		server.change(func() { server.down = nil })
		pass(5 * time.Second)
		pods, synced, err := f.List()
		g.Expect(synced, err).To(BeTrue())
		g.Expect(pods).To(Equal([]string{"web-0@2"}))
	})
}

func TestAFeedSaysAtOnceThatItsSharedWatchCannotBeResumed(t *testing.T) {
	onServer(t, func(ctx context.Context, g *WithT, server *podServer) {
		f := OpenShared(ctx, SourceOf(NewShared(ctx, 0, true), "pods", server.In, "a"), Filter{}, describePod, func() {})
		pass(time.Minute)
		refused := errors.New("forbidden")
		server.change(func() { server.watchesDown = refused })
		server.cutWatches()
		for _, wait := range []time.Duration{0, time.Minute} {
			pass(wait)
			_, err := f.Status()
			g.Expect(err).To(MatchError(refused))
		}
	})
}

// Feeds are opened while pods come, go and change labels. Lists are slow, and the watch lags and is cut.
func TestFeedsOnASharedWatchEndUpWithWhatAListShows(t *testing.T) {
	for seed := range uint64(100) {
		onServer(t, func(ctx context.Context, g *WithT, server *podServer) {
			dice, shared := rand.New(rand.NewPCG(seed, 0)), NewShared(ctx, 0, seed%2 == 0)
			pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
			someTime := func() time.Duration { return time.Duration(dice.IntN(300)) * time.Millisecond }
			var checks []func()
			for range 100 {
				switch namespace, name, roll := pick("a", "b"), pick("p", "q", "r"), dice.IntN(100); {
				case roll < 15:
					filter := []Filter{{Labels: "app=web"}, {Labels: "app!=web"}, {Fields: "metadata.name=" + name}}[dice.IntN(3)]
					newest := map[string]string{}
					f := OpenShared(ctx, SourceOf(shared, "pods", server.In, namespace), filter, func(p *corev1.Pod, _ string) string {
						g.Expect(newer(newest[p.Name], p.ResourceVersion) && newest[p.Name] != "").To(BeFalse(), "seed %d: a feed went back in time", seed)
						newest[p.Name] = p.ResourceVersion
						return describePod(p, "")
					}, func() {})
					checks = append(checks, func() {
						list, err := server.In(namespace).List(ctx, metav1.ListOptions{LabelSelector: filter.Labels, FieldSelector: filter.Fields})
						g.Expect(err).NotTo(HaveOccurred())
						var want []string
						for i := range list.Items {
							want = append(want, describePod(&list.Items[i], ""))
						}
						got, synced, err := f.List()
						g.Expect(synced, err).To(BeTrue())
						g.Expect(got).To(ConsistOf(want), fmt.Sprint("seed ", seed))
					})
				case roll < 20:
					server.change(func() { server.listTakes, server.watchLag = someTime(), someTime() })
					server.cutWatches()
				default:
					server.set(namespace, name, pick("web", "web", "other", ""))
				}
				pass(someTime() / 4)
			}
			pass(5 * time.Second)
			for _, check := range checks {
				check()
			}
		})
	}
}

// Package sender posts notifications, off the reconcile workers. What is sent, and when it is tried again, is decided
// by package notify.
package sender

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/notify/format"
)

// Sender makes each attempt in a goroutine of its own, and keeps the outcome until a status has recorded it. It keeps
// nothing across a restart: an attempt whose outcome is lost is made again.
type Sender struct {
	guard   egress.Guard
	secrets client.Reader
	wake    func(types.NamespacedName)
	timeout time.Duration

	life context.Context

	mu sync.Mutex
	// calls has the latest attempt of each release, for each receiver.
	calls map[types.UID]map[string]*call
	// quiet says until when a hook has asked to be left alone. That holds for every release that uses it.
	quiet map[hook]time.Time
}

type call struct {
	attempt notify.Attempt
	// outcome is nil while the attempt lasts.
	outcome *notify.Outcome
}

// New returns a sender that works until ctx ends. It reads Secrets through secrets, which should have no cache.
// It calls wake, from any goroutine, when an attempt of a release has ended.
func New(ctx context.Context, guard egress.Guard, secrets client.Reader, wake func(types.NamespacedName)) *Sender {
	return &Sender{
		guard: guard, secrets: secrets, wake: wake, timeout: requestTimeout, life: ctx,
		calls: map[types.UID]map[string]*call{}, quiet: map[hook]time.Time{},
	}
}

// Send begins some deliveries of a release, whose status must have been stored. It does not block.
//
// A receiver has one attempt at a time. That runs to its end even if its notification is taken back meanwhile: cut
// short, it could still arrive after the next one.
func (s *Sender) Send(br *api.BatchRelease, deliveries []notify.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.calls[br.UID], func(name string, c *call) bool {
		status, known := notify.StatusOf(br, name)
		return !known || notify.AttemptOf(status) != c.attempt
	})
	for _, d := range deliveries {
		if s.calls[br.UID] == nil {
			s.calls[br.UID] = map[string]*call{}
		}
		if s.calls[br.UID][d.Receiver.Name] == nil {
			c := &call{attempt: d.Attempt}
			s.calls[br.UID][d.Receiver.Name] = c
			// The caller goes on to use the release.
			go s.run(c, d.SecretNamespace, format.Message{Notification: d.Notification, Release: br.DeepCopy(), Receiver: *d.Receiver.DeepCopy()})
		}
	}
	if len(s.calls[br.UID]) == 0 {
		delete(s.calls, br.UID)
	}
}

func (s *Sender) run(c *call, secretNamespace string, m format.Message) {
	failure := s.deliver(secretNamespace, m)
	if s.life.Err() != nil {
		return
	}
	s.mu.Lock()
	c.outcome = &notify.Outcome{Attempt: c.attempt, ID: m.ID, Failure: failure}
	s.mu.Unlock()
	s.wake(client.ObjectKeyFromObject(m.Release))
}

// Outcomes returns the attempts of a release that have ended, by receiver.
func (s *Sender) Outcomes(release types.UID) map[string]notify.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcomes := map[string]notify.Outcome{}
	for name, c := range s.calls[release] {
		if c.outcome != nil {
			outcomes[name] = *c.outcome
		}
	}
	return outcomes
}

// Forget is for a release that is gone.
func (s *Sender) Forget(release types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, release)
}

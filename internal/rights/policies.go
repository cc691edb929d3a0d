// Package rights tells whether the cluster checks the rights of those who write releases and policies. Without
// that check the operator would lend its own rights to anyone who may create a release.
package rights

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kiln-operator/kiln/internal/feed"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies;validatingadmissionpolicybindings,resourceNames=kiln-rights;kiln-approval;kiln-override,verbs=list;watch

// Flag lets a manager work without the policies.
const Flag = "allow-missing-rights-policies"

// names are those of the policies in config/admission/rights that check rights, and of their bindings.
var names = [...]string{"kiln-rights", "kiln-approval", "kiln-override"}

var errUnread = errors.New("the rights policies have not been read yet")

// Policies watches the rights policies and their bindings. The zero value finds nothing missing, ever.
type Policies struct {
	objects []object
	// created has the Unix time at which each policy was created.
	created [len(names)]atomic.Int64

	mu      sync.Mutex
	missing error
	// restored is closed when missing becomes nil. since is when that last happened.
	restored chan struct{}
	since    time.Time
}

// An object is a policy or a binding.
type object struct {
	title string
	// list gives, if the object exists, whether it enforces anything.
	list func() (enforces []bool, synced bool, err error)
}

// Watch watches the policies until ctx ends, and logs whenever they go or come.
func Watch(ctx context.Context, client admissionclient.AdmissionregistrationV1Interface) *Policies {
	p := &Policies{missing: errUnread, restored: make(chan struct{})}
	changed := func() { p.update(ctx) }
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, name := range names {
		named := feed.Filter{Fields: "metadata.name=" + name}
		exists := func(policy *admissionv1.ValidatingAdmissionPolicy, _ bool) bool {
			p.created[i].Store(policy.CreationTimestamp.Unix())
			return true
		}
		denies := func(binding *admissionv1.ValidatingAdmissionPolicyBinding, _ bool) bool {
			return binding.Spec.PolicyName == name && slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny)
		}
		p.objects = append(p.objects,
			object{"ValidatingAdmissionPolicy " + name, feed.Open(ctx, client.ValidatingAdmissionPolicies(), named, exists, changed).List},
			object{"ValidatingAdmissionPolicyBinding " + name, feed.Open(ctx, client.ValidatingAdmissionPolicyBindings(), named, denies, changed).List},
		)
	}
	return p
}

// Missing says why the operator must not work, or returns nil.
func (p *Policies) Missing() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.missing
}

// Await returns once nothing is missing, or with an error when ctx ends.
func (p *Policies) Await(ctx context.Context) error {
	for {
		p.mu.Lock()
		missing, restored := p.missing, p.restored
		p.mu.Unlock()
		if missing == nil {
			return nil
		}
		select {
		case <-restored:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Since is when the policies last came to be in place.
func (p *Policies) Since() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.since
}

// OlderThan reports whether every policy is known to have been installed at least age ago.
func (p *Policies) OlderThan(age time.Duration) bool {
	for i := range p.created {
		if created := p.created[i].Load(); created == 0 || time.Since(time.Unix(created, 0)) < age {
			return false
		}
	}
	return true
}

func (p *Policies) update(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, now := p.missing, judge(p.objects)
	p.missing = now
	switch {
	case before == nil && now != nil:
		p.restored = make(chan struct{})
	case before != nil && now == nil:
		p.since = time.Now()
		close(p.restored)
		log.FromContext(ctx).Info("The rights policies are in place")
	}
	if now != nil && !errors.Is(now, errUnread) && (before == nil || before.Error() != now.Error()) {
		log.FromContext(ctx).Error(now, "Working on nothing until the rights policies are in place. Install them, or pass --"+Flag)
	}
}

// judge goes by what was last seen of each object, so that an API server which fails for a while stops nothing.
func judge(objects []object) error {
	var faults []string
	var unread bool
	for _, o := range objects {
		switch enforces, synced, err := o.list(); {
		case !synced && err != nil:
			faults = append(faults, fmt.Sprintf("%s cannot be read: %v", o.title, err))
		case !synced:
			unread = true
		case len(enforces) == 0:
			faults = append(faults, o.title+" does not exist")
		case !enforces[0]:
			faults = append(faults, o.title+" does not bind its policy with the action Deny")
		}
	}
	switch {
	case len(faults) > 0:
		return errors.New(strings.Join(faults, "; "))
	case unread:
		return errUnread
	}
	return nil
}

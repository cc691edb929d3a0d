package releasepolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/notify/sender"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/release/clock"
)

// The operator has no right to watch CronJobs, and must not cache the cluster's Secrets. So both are read when the policy
// changes and before a release, and polled only while one is missing or unreadable.
const (
	readTimeout = 5 * time.Second
	// freshFor is how old an answer may be when a release is made.
	freshFor = 5 * time.Second
	// unreadableFor is how long reads may fail before that is reported.
	unreadableFor = time.Minute
	// One that is missing or unreadable is read again after a quarter of the time for which it has been so.
	soonestRead, latestRead = 500 * time.Millisecond, 30 * time.Second
)

// dependencies are the objects that a strategy names.
type dependencies struct {
	all []*dependency
	// next is when to read them again. Zero is not before a change is held.
	read, next time.Time
	// reported is since when the status had told of a fault when the operator started. Polling goes on at that pace.
	reported time.Time
}

type dependency struct {
	// user is the part of the strategy that needs it, as in "check errors". check is its name, if it is a check.
	user, check string
	// optional means that a release may get by without it.
	optional bool
	find     func(context.Context) error

	// known is false until a read has had an answer. missing then says what it lacks, if anything.
	known        bool
	missing      string
	missingSince time.Time
	// unreadable is why the last read had no answer.
	unreadable      string
	unreadableSince time.Time
}

// dependenciesOf is for a policy that has its class merged into its strategy.
func (r *reconciler) dependenciesOf(rp *api.ReleasePolicy, of class.Class) (all []*dependency) {
	source := func(user string, ofClass bool) (namespace, description string) {
		if ofClass {
			return r.catalog.Namespace, fmt.Sprintf("%s of class %s, in namespace %s", user, of.Name, r.catalog.Namespace)
		}
		return rp.Namespace, user
	}
	for _, c := range rp.Spec.Strategy.Checks {
		if check.HasDependencies(c) {
			namespace, user := source("check "+c.Name, of.HasCheck(c.Name))
			all = append(all, &dependency{
				user: user, check: c.Name, optional: !policy.FailsWithoutDependency(rp.Spec.Strategy, c),
				find: func(ctx context.Context) error { return check.FindDependencies(ctx, r.live, namespace, c) },
			})
		}
	}
	for _, receiver := range rp.Spec.Strategy.Notify {
		namespace, user := source("receiver "+receiver.Name, of.HasReceiver(receiver.Name))
		all = append(all, &dependency{user: user, optional: true, find: func(ctx context.Context) error {
			return sender.Inspect(ctx, r.destinations, r.live, namespace, receiver)
		}})
	}
	return all
}

// findDependencies reads them if it is time, or if a change is held: no release is made on an old answer.
func (r *reconciler) findDependencies(ctx context.Context, rp *api.ReleasePolicy, d *dependencies, seen *policy.Observation) (again time.Time) {
	if len(d.all) == 0 {
		return again
	}
	held := slices.ContainsFunc(seen.Workloads, func(w policy.Workload) bool { return w.Template != nil })
	changed := slices.ContainsFunc(seen.Workloads, func(w policy.Workload) bool { return w.Template != nil && w.Template.Since.After(d.read) })
	switch due := !d.next.IsZero() && !time.Now().Before(d.next); {
	case changed, held && (due || time.Since(d.read) > freshFor):
		d.reported = time.Time{}
		d.readAll(ctx, latestRead)
	case due:
		d.readAll(ctx, intervalFor(r.countPolling()))
	}
	for _, each := range d.all {
		if fault, found := each.fault(rp, time.Now()); found {
			seen.Faults = append(seen.Faults, fault)
		}
	}
	return d.next
}

// readAll reads every dependency, and sets the time for the next read, which is within slowest if there is one.
func (d *dependencies) readAll(ctx context.Context, slowest time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var latest time.Time
	for _, each := range d.all {
		each.note(each.find(ctx), time.Now())
		latest = clock.Latest(latest, clock.Latest(each.missingSince, each.unreadableSince))
	}
	d.read, d.next = time.Now(), time.Time{}
	if !latest.IsZero() {
		d.next = d.read.Add(min(max(time.Since(cmp.Or(d.reported, latest))/4, soonestRead), slowest))
	}
}

// note takes in the result of a read. One with no answer leaves the last answer standing.
func (d *dependency) note(err error, now time.Time) {
	if err != nil && !errors.As(err, new(check.Missing)) {
		if d.unreadable == "" {
			d.unreadable, d.unreadableSince = err.Error(), now
		}
		return
	}
	d.known, d.unreadable, d.unreadableSince = true, "", time.Time{}
	switch {
	case err == nil:
		d.missing, d.missingSince = "", time.Time{}
	case d.missing == "":
		d.missing, d.missingSince = err.Error(), now
	default:
		d.missing = err.Error()
	}
}

func (d *dependency) fault(rp *api.ReleasePolicy, now time.Time) (f policy.Fault, found bool) {
	f = policy.Fault{Reason: api.ReasonMissingDependency, Check: d.check, Suspect: d.optional}
	ready := meta.FindStatusCondition(rp.Status.Conditions, api.ConditionReady)
	cause := d.unreadable
	switch {
	case d.missing != "":
		cause, f.Since = d.missing, d.missingSince
	case d.unreadable == "":
		return f, false
	case !d.known && ready != nil && ready.Reason == api.ReasonMissingDependency:
		// The operator has restarted, and only the status remembers the last answer.
		f.Since = d.unreadableSince
	case now.Sub(d.unreadableSince) < unreadableFor:
		return f, false
	default:
		f.Suspect = true
	}
	f.Message = fmt.Sprintf("%s: %s", d.user, cause)
	return f, true
}

// Package notify decides what the receivers in strategy.notify are told, and when. It makes no request and reads no
// clock. Package format words the messages, and package sender posts them.
//
// The status is the outbox. A notification is written to it together with the step that it tells of, and is removed
// only once an attempt to deliver it is known to have worked. So an operator that is killed may repeat one, and loses none.
package notify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/release/clock"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

const (
	firstRetry, slowestRetry = time.Second, 45 * time.Second
	// giveUpAfter is how long after its event a notification is tried.
	giveUpAfter = 6 * time.Hour
	// deletionGrace is how long a finished release that is being deleted is kept for its notifications. It is more
	// than slowestRetry, so that a receiver that has been failing gets another attempt.
	deletionGrace = time.Minute
	// turnInterval is how often a notification looks whether those of an earlier release have gone.
	turnInterval = time.Second
)

// The reasons of the events that tell of trouble with a receiver.
const (
	ReasonNotificationFailed  = "NotificationFailed"
	ReasonNotificationDropped = "NotificationDropped"
)

// Observation is what a pass knows besides the release.
type Observation struct {
	// Outcomes has the latest attempt that has ended for each receiver, by its name.
	Outcomes map[string]Outcome
	// Others are the other releases of the namespace that are notifying. They matter only if Pages is true.
	Others []*api.BatchRelease
	// Loading means that a target has not been read yet, so that the status is still as it was found.
	Loading bool
	// ClassNamespace has the Secrets of the receivers that come from a class.
	ClassNamespace string
}

// Decision is what a pass should record, and then do.
type Decision struct {
	// Status is the next status.notifications.
	Status []api.ReceiverStatus
	// Deliveries has at most one for each receiver, which keeps its notifications in order.
	Deliveries []Delivery
	Events     []release.Event
	// Wake is when to decide again. Zero is never.
	Wake time.Time
}

// Decide works out the notifications of a release whose status is about to become after. It does not change its arguments.
func Decide(br *api.BatchRelease, after *api.BatchReleaseStatus, seen Observation, now time.Time) (d Decision) {
	// A restored release has told its story under another UID. And no status is written before the first look at the targets.
	if after.Phase == "" || after.Ending != nil && after.Ending.Reason == api.ReasonRestored {
		return d
	}
	t, c := transition{release: br, after: after, now: now.Truncate(time.Microsecond)}, &clock.Clock{Now: now}
	for _, receiver := range cmp.Or(after.Strategy, &br.Spec.Strategy).Notify {
		stored, known := StatusOf(br, receiver.Name)
		if !known && br.Finished() {
			continue
		}
		o := outbox{transition: t, receiver: receiver, ReceiverStatus: *stored.DeepCopy()}
		if outcome, ended := seen.Outcomes[receiver.Name]; ended && outcome.Attempt == AttemptOf(stored) {
			o.settle(outcome)
		}
		o.add(t.due(!known))
		o.expire()
		switch {
		case len(o.Pending) == 0:
			o.Pending = nil
		case o.RetryTime != nil && !c.Reached(o.RetryTime.Time):
		// The wait may have ended while the operator was down. The pass that finds out comes by itself.
		case o.Pending[0].Event == api.NotifyWaiting && seen.Loading:
		case slices.ContainsFunc(seen.Others, o.comesAfter) && !o.delaysDeletion(now):
			c.WakeAt(now.Add(turnInterval))
		default:
			delivery := Delivery{Receiver: receiver, SecretNamespace: br.Namespace, Notification: o.Pending[0], Attempt: AttemptOf(o.ReceiverStatus)}
			if after.Class != nil && slices.Contains(after.Class.Receivers, receiver.Name) {
				delivery.SecretNamespace = seen.ClassNamespace
			}
			d.Deliveries = append(d.Deliveries, delivery)
		}
		d.Status, d.Events = append(d.Status, o.ReceiverStatus), append(d.Events, o.events...)
	}
	d.Wake = c.Wake
	return d
}

// An outbox is the status of one receiver while a pass works on it.
type outbox struct {
	transition
	receiver api.Receiver
	api.ReceiverStatus
	events []release.Event
}

// settle takes in how an attempt ended.
func (o *outbox) settle(outcome Outcome) {
	attempted := func(n api.Notification) bool { return n.ID == outcome.ID }
	if outcome.Error == "" {
		o.Delivered, o.Failures, o.Error, o.RetryTime = o.Delivered+1, 0, "", nil
		o.Pending = slices.DeleteFunc(o.Pending, attempted)
		return
	}
	backoff := min(firstRetry<<min(o.Failures, 16), slowestRetry)
	o.RetryTime = new(metav1.NewMicroTime(o.now.Add(max(backoff, outcome.RetryAfter))))
	repeated := o.Error == outcome.Error
	o.Failures, o.Error = o.Failures+1, outcome.Error
	switch {
	case outcome.Fault == Rejected:
		o.drop(attempted, o.Error)
	// Nobody is going to mend the Secret in the time that is left. It may have gone with the namespace.
	case outcome.Fault == Misconfigured && o.release.DeletionTimestamp != nil && o.after.Phase == api.PhaseFinished:
		o.drop(func(api.Notification) bool { return true }, o.Error)
	case outcome.Fault != RateLimited && !repeated:
		o.warn(ReasonNotificationFailed, fmt.Sprintf("Could not notify %s, and will try again: %s", o.Name, o.Error))
	}
}

// add queues what the receiver wants of some notifications, and takes back those that would now mislead.
func (o *outbox) add(due []api.Notification) {
	ends := slices.ContainsFunc(due, func(n api.Notification) bool { return n.Event == api.NotifyFinished })
	resolves := ends && o.after.Result == api.ResultSucceeded && pages(o.receiver)
	o.Pending = slices.DeleteFunc(o.Pending, func(n api.Notification) bool {
		return n.Event == api.NotifyWaiting && o.waitChanged() || n.Event == api.NotifyFailed && resolves
	})
	chat := o.receiver.Format != api.FormatPagerDuty && o.receiver.Format != api.FormatCloudEvents
	for _, n := range due {
		saidTwice := chat && n.Event == api.NotifyFailed && ends && n.Message == o.after.Message && o.receiver.Wants(api.NotifyFinished)
		if o.receiver.Wants(n.Event) && !saidTwice || n.Event == api.NotifyFinished && resolves {
			o.Pending = append(o.Pending, n)
		}
	}
	if excess := len(o.Pending) - api.MaxPendingNotifications; excess > 0 {
		passed := func(n api.Notification) bool { return n.Event == api.NotifyBatchPassed }
		others := slices.DeleteFunc(slices.Clone(o.Pending), passed)
		lesser := slices.DeleteFunc(slices.Clone(o.Pending), func(n api.Notification) bool { return !passed(n) })
		victims := slices.Concat(lesser, others)[:excess]
		o.drop(func(n api.Notification) bool { return slices.Contains(victims, n) },
			fmt.Sprintf("more than %d were waiting", api.MaxPendingNotifications))
	}
}

// expire gives up on what the next attempt would be too late for. It takes a failure to set the time of that, so
// however long the operator was down, a receiver that works gets everything.
func (o *outbox) expire() {
	if o.RetryTime == nil {
		return
	}
	o.drop(func(n api.Notification) bool { return o.RetryTime.After(n.Time.Add(giveUpAfter)) },
		fmt.Sprintf("not delivered within %s: %s", phrase.Duration(giveUpAfter), o.Error))
	if o.delaysDeletion(o.RetryTime.Time) {
		o.drop(func(api.Notification) bool { return true }, "the release is being deleted: "+o.Error)
	}
}

// delaysDeletion reports whether waiting until a time would keep a deleted release for too long.
func (o *outbox) delaysDeletion(until time.Time) bool {
	deleted, finished := o.release.DeletionTimestamp, o.after.CompletionTime
	return deleted != nil && finished != nil && until.After(clock.Latest(deleted.Time, finished.Time).Add(deletionGrace))
}

func (o *outbox) drop(match func(api.Notification) bool, why string) {
	var events []string
	for _, n := range o.Pending {
		if match(n) {
			events = append(events, string(n.Event))
		}
	}
	if len(events) > 0 {
		o.Pending, o.Dropped = slices.DeleteFunc(o.Pending, match), o.Dropped+int32(len(events))
		o.warn(ReasonNotificationDropped, fmt.Sprintf("Gave up notifying %s of %s: %s", o.Name, phrase.FirstFew(events), why))
	}
}

func (o *outbox) warn(reason, message string) {
	o.events = append(o.events, release.Event{Warning: true, Reason: reason, Message: message})
}

// comesAfter reports whether another release of one of the same workloads has something older for the same pager.
// Out of order, a late failure would open an incident that nothing resolves, or a late success close a new one.
func (o *outbox) comesAfter(other *api.BatchRelease) bool {
	shared := slices.ContainsFunc(releasestatus.Refs(other.Spec), func(ref api.TargetRef) bool { return releasestatus.HasTarget(o.release, ref) })
	return shared && pages(o.receiver) && slices.ContainsFunc(other.EffectiveStrategy().Notify, func(r api.Receiver) bool {
		status, _ := StatusOf(other, r.Name)
		// A release that no manager works on would never let its notifications go.
		return pages(r) && r.SecretName == o.receiver.SecretName && slices.ContainsFunc(status.Pending, func(n api.Notification) bool {
			return n.Time.Before(&o.Pending[0].Time) && o.now.Sub(n.Time.Time) < giveUpAfter
		})
	})
}

func pages(r api.Receiver) bool { return r.Format == api.FormatPagerDuty && r.Wants(api.NotifyFailed) }

// Pages reports whether a release opens and resolves incidents.
func Pages(br *api.BatchRelease) bool {
	return slices.ContainsFunc(br.EffectiveStrategy().Notify, pages)
}

// StatusOf is the status of the receiver with a name. It is not known until the operator has seen the receiver.
func StatusOf(br *api.BatchRelease, name string) (status api.ReceiverStatus, known bool) {
	if i := slices.IndexFunc(br.Status.Notifications, func(s api.ReceiverStatus) bool { return s.Name == name }); i >= 0 {
		return br.Status.Notifications[i], true
	}
	return api.ReceiverStatus{Name: name}, false
}

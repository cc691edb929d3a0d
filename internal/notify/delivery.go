package notify

import (
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Delivery asks for one attempt to deliver a notification.
type Delivery struct {
	Receiver     api.Receiver
	Notification api.Notification
	Attempt      Attempt
	// SecretNamespace has the receiver's Secret.
	SecretNamespace string
}

// An Attempt is named by the counts in its receiver's status when it began. Recording its outcome changes one of them,
// so no outcome is recorded twice.
type Attempt struct{ delivered, failures int32 }

// AttemptOf is the attempt that a receiver's status waits to hear of.
func AttemptOf(s api.ReceiverStatus) Attempt { return Attempt{s.Delivered, s.Failures} }

// Outcome is how an attempt ended.
type Outcome struct {
	Attempt Attempt
	// ID is that of the notification.
	ID string
	Failure
}

// Failure is why an attempt failed. It is the zero value for one that worked.
type Failure struct {
	// Error is for the status, so it has no part of the URL or the token.
	Error string
	Fault Fault
	// RetryAfter is how long the receiver has asked to be left alone.
	RetryAfter time.Duration
}

// Fault says what would make a failed attempt work.
type Fault int

// The faults.
const (
	// Unavailable may pass by itself.
	Unavailable Fault = iota
	// RateLimited passes by itself, and is nothing to warn of.
	RateLimited
	// Misconfigured needs a person to mend the Secret, the hook or the operator's flags.
	Misconfigured
	// Rejected means that the receiver will never take this notification, and may take the next.
	Rejected
)

// LongestRetryAfter caps what a receiver can ask for. A notification that would have to wait that long is dropped.
const LongestRetryAfter = 24 * time.Hour

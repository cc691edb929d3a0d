package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/steer"
)

const (
	maxOrderBytes = 16 << 10
	orderTimeout  = 20 * time.Second
)

// order is a press of a button. It says what the person saw, so that it cannot act on a later gate, a later failure, or
// another release of the same name.
type order struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	Verb      api.Verb  `json:"verb"`
	Batch     int32     `json:"batch,omitempty"`
	Gate      api.Gate  `json:"gate,omitempty"`
	Retries   int32     `json:"retries,omitempty"`
	Freeze    string    `json:"freeze,omitempty"`
	Reason    string    `json:"reason,omitempty"`
}

// JSON is how a button carries its order.
func (o order) JSON() (string, error) {
	text, err := json.Marshal(o)
	return string(text), err
}

// NeedsReason is as for the plugin's verbs.
func (o order) NeedsReason() bool { return o.Verb == api.VerbOverride }

// intents has the verbs that a button can have.
var intents = map[api.Verb]func(steer.Verbs, order, *api.BatchRelease) steer.Intent{
	api.VerbApprove: func(v steer.Verbs, o order, _ *api.BatchRelease) steer.Intent {
		return v.Approve(api.Approval{Batch: o.Batch, Gate: o.Gate})
	},
	api.VerbRetry:    func(v steer.Verbs, o order, _ *api.BatchRelease) steer.Intent { return v.Retry(o.Batch, o.Retries) },
	api.VerbSkip:     skip,
	api.VerbPause:    func(v steer.Verbs, _ order, _ *api.BatchRelease) steer.Intent { return v.Pause(true) },
	api.VerbResume:   func(v steer.Verbs, _ order, _ *api.BatchRelease) steer.Intent { return v.Pause(false) },
	api.VerbPromote:  promote,
	api.VerbOverride: override,
	api.VerbCancel: func(v steer.Verbs, _ order, br *api.BatchRelease) steer.Intent {
		return v.Cancel(api.CancelRollback, br.Spec.Action)
	},
	api.VerbStop: func(v steer.Verbs, _ order, br *api.BatchRelease) steer.Intent {
		return v.Cancel(api.CancelStop, br.Spec.Action)
	},
}

// unlessChanged refuses an edit if the release has changed while the question was open, so that the edit would now pass over
// more than the person was asked about. changed says what has happened, or is empty.
func unlessChanged(v steer.Verbs, meant steer.Intent, changed func(*api.BatchRelease) string) steer.Intent {
	return steer.Intent{What: meant.What, Edit: func(br *api.BatchRelease) (string, error) {
		if what := changed(br); what != "" {
			return "", v.NotNow(br, "%s", what)
		}
		return meant.Edit(br)
	}}
}

func skip(v steer.Verbs, o order, _ *api.BatchRelease) steer.Intent {
	return unlessChanged(v, v.Skip(o.Batch), func(br *api.BatchRelease) string {
		if br.Spec.Retries > o.Retries {
			return "has been retried meanwhile"
		}
		return ""
	})
}

// promote is refused once a batch has failed or another freeze has begun, since it would get past a failed check or the freeze too.
func promote(v steer.Verbs, o order, _ *api.BatchRelease) steer.Intent {
	return unlessChanged(v, v.Promote(), func(br *api.BatchRelease) string {
		if batch := br.Status.Batch(); batch != nil && batch.Result == api.BatchFailed {
			return "has a failed batch"
		}
		return o.newFreeze(br)
	})
}

func override(v steer.Verbs, o order, _ *api.BatchRelease) steer.Intent {
	return unlessChanged(v, v.Override(), o.newFreeze)
}

func (o order) newFreeze(br *api.BatchRelease) string {
	if name := freezeOf(br); name != "" && name != o.Freeze {
		return "has been stopped by freeze " + name + " meanwhile"
	}
	return ""
}

func freezeOf(br *api.BatchRelease) string {
	if br.Status.Freeze == nil {
		return ""
	}
	return br.Status.Freeze.Name
}

func (s *Server) readOrder(w http.ResponseWriter, r *http.Request) (o order, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return o, fmt.Errorf("the request cannot be read: %w", err)
	}
	switch o.Reason, err = steer.Reason(o.Reason); {
	case err != nil:
		return o, fmt.Errorf("the reason cannot be kept: %w", err)
	case intents[o.Verb] == nil:
		return o, fmt.Errorf("there is no verb %q", o.Verb)
	case o.Namespace == "" || o.Name == "" || o.UID == "":
		return o, errors.New("the request names no release")
	case s.options.Namespace != "" && o.Namespace != s.options.Namespace:
		return o, fmt.Errorf("this dashboard is only for namespace %s", s.options.Namespace)
	case o.NeedsReason() && o.Reason == "":
		return o, errors.New("an override needs a reason, for those who read of it later")
	}
	return o, nil
}

func (s *Server) steer(w http.ResponseWriter, r *http.Request) {
	o, err := s.readOrder(w, r)
	if err != nil {
		reply(w, http.StatusBadRequest, sentence(err.Error()))
		return
	}
	// A cancel must go through even if the tab is closed right after the click.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), orderTimeout)
	defer cancel()
	said, err := s.options.Cluster.Steer(ctx, types.NamespacedName{Namespace: o.Namespace, Name: o.Name}, o.UID, o.Reason, func(br *api.BatchRelease) steer.Intent {
		return intents[o.Verb](steer.Verbs{Scope: s.options.Scope(o.Namespace)}, o, br)
	})
	switch {
	case errors.As(err, new(*url.Error)):
		reply(w, http.StatusBadGateway, "The cluster did not answer, so this may or may not have happened: "+err.Error())
	case err != nil:
		reply(w, http.StatusConflict, sentence(err.Error()))
	default:
		reply(w, http.StatusOK, fmt.Sprintf("Release %s: %s", o.Name, said))
	}
}

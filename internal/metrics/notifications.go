package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/notify/format"
)

// notifications counts what becomes of notifications.
type notifications struct{ *prometheus.CounterVec }

func newNotifications() notifications {
	n := notifications{prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kiln_notifications_total",
		Help: "Notifications that were Delivered or Dropped, and attempts that Failed.",
	}, []string{"format", "result"})}
	for name := range format.All {
		n.add(name, api.ReceiverStatus{}, api.ReceiverStatus{})
	}
	return n
}

func (n notifications) observe(before, after *api.BatchRelease) {
	for _, receiver := range after.EffectiveStrategy().Notify {
		was, _ := notify.StatusOf(before, receiver.Name)
		is, _ := notify.StatusOf(after, receiver.Name)
		n.add(receiver.Format, was, is)
	}
}

func (n notifications) add(name api.NotifyFormat, was, is api.ReceiverStatus) {
	for result, more := range map[string]int32{"Delivered": is.Delivered - was.Delivered, "Failed": is.Failures - was.Failures, "Dropped": is.Dropped - was.Dropped} {
		n.WithLabelValues(string(name), result).Add(float64(max(more, 0)))
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
)

var withLease = []string{"--leader-elect", "--leader-election-namespace=" + operator.Namespace}

// gates starts many releases at once, and leaves them waiting. An operator that loses its lease exits.
func (b *bench) gates(ctx context.Context) ([]row, error) {
	const title = "1,000 releases at gates"
	names, err := b.namesOfTeams(ctx, 100, 10)
	if err == nil {
		err = b.deploy(ctx, names, 10)
	}
	if err == nil {
		_, err = b.release(ctx, names, gateAfterOnePod)
	}
	if err != nil {
		return nil, err
	}
	seen, err := b.requests(ctx)
	if err != nil {
		return nil, err
	}
	peak, err := b.peak()
	if err != nil {
		return nil, err
	}
	var leases coordinationv1.LeaseList
	if err := b.client.List(ctx, &leases, client.InNamespace(operator.Namespace)); err != nil {
		return nil, err
	}
	kept := b.operator.Err() == nil && len(leases.Items) == 1 && ptr.Deref(leases.Items[0].Spec.LeaseTransitions, 0) == 0
	return []row{
		memory(title+": most resident memory", peak, 300),
		{title + ": the lease was kept", "true", fmt.Sprint(kept), kept},
		{figure: title + ": open watches", measured: fmt.Sprint(seen.openWatches())},
	}, nil
}

// crashEvery spreads the crashes over the time that 100 releases take.
const crashEvery = 500 * time.Millisecond

// crash sends the new pod of one waiting release after another into a crash loop, while 100 others keep the API server busy.
func (b *bench) crash(ctx context.Context) ([]row, error) {
	victims, busy := b.names(60), b.names(100)
	err := b.deploy(ctx, victims, 2)
	if err == nil {
		err = b.deploy(ctx, busy, 10)
	}
	if err == nil {
		_, err = b.release(ctx, victims, gateAfterOnePod)
	}
	var pods corev1.PodList
	if err == nil {
		err = b.client.List(ctx, &pods, client.HasLabels{api.LabelBatch})
	}
	if err == nil {
		_, err = b.requests(ctx)
	}
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	crashed := make(chan error, 1)
	go func() { crashed <- b.crashInTurn(ctx, pods.Items, running.Done()) }()
	_, err = b.release(ctx, busy, fiveBatches)
	stop()
	if err := errors.Join(err, <-crashed); err != nil {
		return nil, err
	}
	seen, err := b.requests(ctx)
	if err != nil {
		return nil, err
	}
	delays, err := rollbackDelays(seen, pods.Items)
	if err != nil {
		return nil, err
	}
	middle, p95 := delays[len(delays)/2].Round(time.Millisecond), delays[(len(delays)*95+99)/100-1].Round(time.Millisecond)
	return []row{{
		"From a crash loop to the rollback's write, 95th percentile", "1s", fmt.Sprintf("%s (median %s, of %d)", p95, middle, len(delays)), p95 <= time.Second,
	}}, nil
}

func (b *bench) crashInTurn(ctx context.Context, pods []corev1.Pod, stop <-chan struct{}) error {
	ticks := time.Tick(crashEvery)
	for _, pod := range pods {
		select {
		case <-ticks:
		case <-stop:
			return nil
		}
		if err := b.sandbox.SetBehavior(ctx, pod.Namespace, pod.Name, simulator.Crash); err != nil {
			return err
		}
	}
	return nil
}

// rollbackDelays has, in order, the time from the kubelet's write of each crash until Kiln's write to that Deployment is stored.
func rollbackDelays(seen requests, pods []corev1.Pod) (delays []time.Duration, err error) {
	first := func(resource, subresource, name string) int {
		return slices.IndexFunc(seen, func(r request) bool {
			o := r.ObjectRef
			return o.Resource == resource && o.Subresource == subresource && o.Name == name && r.isWrite() && !r.isDryRun() && r.ResponseStatus.Code == 200
		})
	}
	for _, pod := range pods {
		switch crash, rollback := first("pods", "status", pod.Name), first("deployments", "", pod.Labels["app"]); {
		case crash >= 0 && rollback < 0:
			return nil, fmt.Errorf("pod %s crashed, and nothing was rolled back", pod.Name)
		case crash >= 0:
			delays = append(delays, seen[rollback].StageTimestamp.Sub(seen[crash].StageTimestamp))
		}
	}
	if len(delays) == 0 {
		return nil, errors.New("no pod crashed")
	}
	slices.Sort(delays)
	return delays, nil
}

package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// policies gives each of many workloads a policy of its own.
func (b *bench) policies(ctx context.Context) ([]row, error) {
	names := b.names(2000)
	if err := b.deploy(ctx, names, 1); err != nil {
		return nil, err
	}
	_, err := untilStatus(ctx, b, "releasepolicies", names, func(status api.ReleasePolicyStatus) (bool, error) {
		return meta.IsStatusConditionTrue(status.Conditions, api.ConditionReady), nil
	}, func() error {
		return each(names, func(n name) error {
			return b.client.Create(ctx, &api.ReleasePolicy{ObjectMeta: metaOf(n), Spec: api.ReleasePolicySpec{Targets: []api.TargetRef{deployment(n.Name)}}})
		})
	})
	if err != nil {
		return nil, err
	}
	return b.idle(ctx, "2,000 idle policies", 150)
}

// fleet puts a large cluster under one cluster policy. Only one workload has pods: an idle operator reads none.
func (b *bench) fleet(ctx context.Context) ([]row, error) {
	const title = "12,000 idle workloads"
	names, err := b.namesOfTeams(ctx, 600, 20)
	if err != nil {
		return nil, err
	}
	withPods := names[len(names)-1:]
	if err = b.deploy(ctx, names[:len(names)-1], 0); err == nil {
		err = b.deploy(ctx, withPods, 10)
	}
	standard := name{Name: "standard"}
	if err == nil {
		err = b.client.Create(ctx, &api.ReleaseClass{ObjectMeta: metaOf(standard), Spec: api.ReleaseClassSpec{Strategy: fiveBatches}})
	}
	if err != nil {
		return nil, err
	}
	armed, err := untilStatus(ctx, b, "clusterreleasepolicies", []name{standard}, func(status api.ClusterReleasePolicyStatus) (bool, error) {
		return int(status.Watched) == len(names) && meta.IsStatusConditionTrue(status.Conditions, api.ConditionReady), nil
	}, func() error {
		return b.client.Create(ctx, &api.ClusterReleasePolicy{ObjectMeta: metaOf(standard), Spec: api.ClusterReleasePolicySpec{
			ClassName: standard.Name, NamespaceSelector: api.Selector{MatchLabels: map[string]api.LabelValue{teamLabel: "true"}},
		}})
	})
	if err != nil {
		return nil, err
	}
	rows, err := b.idle(ctx, title, 300)
	if err != nil {
		return nil, err
	}
	b.operator.Stop()
	image := b.nextImage()
	if err := b.setImage(ctx, withPods, image); err != nil {
		return nil, err
	}
	released, err := b.rolledOut(ctx, withPods, image, func() error { return b.operator.Start(ctx, b.flags...) })
	return append(rows,
		row{title + ": from a restart until a change is released", "30s", released.Round(100 * time.Millisecond).String(), released <= 30*time.Second},
		row{figure: title + ": time to put them under the policy", measured: armed.Round(time.Second).String()},
	), err
}

// idle restarts the operator, which then looks at everything again. That is the most that idleness can cost.
func (b *bench) idle(ctx context.Context, title string, mostMiB float64) ([]row, error) {
	if _, err := b.requests(ctx); err != nil {
		return nil, err
	}
	before, err := b.peak()
	if err == nil {
		err = b.restart(ctx)
	}
	if err != nil {
		return nil, err
	}
	seen, err := b.leaveIdle(ctx)
	if err != nil {
		return nil, err
	}
	writes := seen.count(request.byOperator, func(r request) bool { return r.isWrite() || r.ObjectRef.Resource == "events" })
	after, err := b.peak()
	return []row{
		{title + ": writes, a restart included", "0", fmt.Sprint(writes), writes == 0},
		memory(title+": most resident memory", max(before, after), mostMiB),
	}, err
}

// leaveIdle returns the requests of at least 15 seconds.
func (b *bench) leaveIdle(ctx context.Context) (all requests, err error) {
	for range 10 {
		seen, err := b.requests(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, seen...)
	}
	return all, nil
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

func median[T cmp.Ordered](rounds []race, figure func(race) T) T {
	slices.SortFunc(rounds, func(a, b race) int { return cmp.Compare(figure(a), figure(b)) })
	return figure(rounds[len(rounds)/2])
}

// race is the medians of rounds in which Kubernetes and Kiln take turns on the same Deployments.
type race struct {
	native, kiln, cpu time.Duration
	// nativeRequests and kilnRequests are the whole cluster's. own and ownWrites are the operator's.
	nativeRequests, kilnRequests, own, ownWrites int
}

// race gives each round new Deployments. A controller stops sending an object's events after 25, which would hide them from the count.
func (b *bench) race(ctx context.Context, deployments, rounds int) (race, error) {
	var all []race
	var names []name
	for range rounds {
		names = b.names(deployments)
		r, err := b.round(ctx, names)
		if err != nil {
			return race{}, err
		}
		all = append(all, r)
	}
	r := race{
		median(all, func(r race) time.Duration { return r.native }), median(all, func(r race) time.Duration { return r.kiln }),
		median(all, func(r race) time.Duration { return r.cpu }),
		median(all, func(r race) int { return r.nativeRequests }), median(all, func(r race) int { return r.kilnRequests }),
		median(all, func(r race) int { return r.own }), median(all, func(r race) int { return r.ownWrites }),
	}
	return r, errors.Join(
		b.profile(ctx, "native", r.native, func() (time.Duration, error) { return b.native(ctx, names) }),
		b.profile(ctx, "kiln", r.kiln, func() (time.Duration, error) { return b.release(ctx, names, fiveBatches) }),
	)
}

func (b *bench) round(ctx context.Context, names []name) (r race, err error) {
	var native, kiln requests
	err = b.deploy(ctx, names, 10)
	if err == nil {
		_, err = b.requests(ctx)
	}
	if err == nil {
		r.native, err = b.native(ctx, names)
	}
	if err == nil {
		native, err = b.requests(ctx)
	}
	if err == nil {
		r.cpu, r.kiln, err = b.cpuOf(ctx, func() (time.Duration, error) { return b.release(ctx, names, fiveBatches) })
	}
	if err == nil {
		kiln, err = b.requests(ctx)
	}
	r.nativeRequests, r.kilnRequests = native.count(), kiln.count()
	r.own, r.ownWrites = kiln.count(request.byOperator), kiln.count(request.byOperator, request.isWrite)
	return r, err
}

func (r race) against(figure string, most float64) row {
	ratio := float64(r.kiln) / float64(r.native)
	return row{figure, fmt.Sprintf("%gx", most), fmt.Sprintf("%.2fx (%s against %s)", ratio, r.kiln.Round(time.Millisecond), r.native.Round(time.Millisecond)), ratio <= most}
}

func (b *bench) one(ctx context.Context) ([]row, error) {
	r, err := b.race(ctx, 1, cmp.Or(*rounds, 7))
	return []row{
		r.against("One release, against native", 1.8),
		{"The operator's requests for one release", "50, 40 of them writes", fmt.Sprintf("%d, %d of them writes", r.own, r.ownWrites), r.own <= 50 && r.ownWrites <= 40},
	}, err
}

func (b *bench) hundred(ctx context.Context) ([]row, error) {
	r, err := b.race(ctx, 100, cmp.Or(*rounds, 3))
	each, ratio := r.cpu/100, float64(r.kilnRequests)/float64(r.nativeRequests)
	return []row{
		r.against("100 releases at once, against native", 1.6),
		{"All requests for one release of 100, against native", "1.4x", fmt.Sprintf("%.2fx (%d against %d)", ratio, r.kilnRequests/100, r.nativeRequests/100), ratio <= 1.4},
		{"Operator CPU for one release of 100", "70ms", each.Round(time.Millisecond).String(), each <= 70*time.Millisecond},
	}, err
}

func (b *bench) throttled(ctx context.Context) ([]row, error) {
	r, err := b.race(ctx, 100, 1)
	figure := r.against("100 releases at once, with Kubernetes' default rate limits", 0)
	figure.target = ""
	return []row{figure}, err
}

func (b *bench) large(ctx context.Context) ([]row, error) {
	var cpu []time.Duration
	for _, size := range []int32{200, 2000} {
		names := b.names(1)
		if err := b.deploy(ctx, names, size); err != nil {
			return nil, err
		}
		spent, _, err := b.cpuOf(ctx, func() (time.Duration, error) { return b.release(ctx, names, fiveBatches) })
		if err != nil {
			return nil, err
		}
		cpu = append(cpu, spent)
	}
	var releases api.BatchReleaseList
	if err := b.client.List(ctx, &releases); err != nil {
		return nil, err
	}
	var largest int
	for _, release := range releases.Items {
		status, err := json.Marshal(release.Status)
		if err != nil {
			return nil, err
		}
		largest = max(largest, len(status))
	}
	ratio := float64(cpu[1]) / float64(cpu[0])
	return []row{
		{"One 2,000-pod release: final status", "32 KiB", fmt.Sprintf("%.1f KiB", float64(largest)/1024), largest < 32<<10},
		{"One 2,000-pod release: CPU against 200 pods", "12x", fmt.Sprintf("%.1fx (%s against %s)", ratio, cpu[1].Round(time.Millisecond), cpu[0].Round(time.Millisecond)), ratio <= 12},
	}, nil
}

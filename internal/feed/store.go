package feed

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// store is a feed as a reflector sees it.
type store[O Object, T any] struct{ *Feed[O, T] }

func (s store[O, T]) Add(item any) error { return s.Update(item) }

func (s store[O, T]) Update(item any) error { return s.event(item, s.put) }

func (s store[O, T]) Delete(item any) error {
	return s.event(item, func(object O) bool {
		if s.entries[object.GetName()].uid == object.GetUID() {
			delete(s.entries, object.GetName())
		}
		return true
	})
}

func (s store[O, T]) event(item any, apply func(O) bool) error {
	object, ok := item.(O)
	if !ok {
		return fmt.Errorf("a watch delivered a %T", item)
	}
	s.change(func() bool {
		s.version = object.GetResourceVersion()
		return apply(object)
	})
	return nil
}

func (s store[O, T]) Replace(items []any, version string) error {
	s.change(func() bool {
		listed := make(map[string]bool, len(items))
		for _, item := range items {
			if object, ok := item.(O); ok {
				listed[object.GetName()] = true
				s.put(object)
			}
		}
		for name, e := range s.entries {
			if !listed[name] && !newer(e.version, version) {
				delete(s.entries, name)
			}
		}
		s.version, s.synced, s.err = version, true, nil
		s.listing.done()
		return true
	})
	return nil
}

func (s store[O, T]) Resync() error { return nil }

// newer compares two resource versions of one resource. Any version is newer than none.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err != nil || order > 0
}

// retriedAsStream reports whether the reflector answers an error with another streamed list.
func retriedAsStream(err error) bool {
	return utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)
}

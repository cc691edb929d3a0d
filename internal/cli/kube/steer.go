package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Unfinished lists the unfinished releases that have some labels, by name.
func (c *Client) Unfinished(ctx context.Context, selector labels.Selector) ([]*api.BatchRelease, error) {
	list, err := c.Releases().List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, Unserved(err)
	}
	var found []*api.BatchRelease
	for i := range list.Items {
		if br := &list.Items[i]; !br.Finished() {
			found = append(found, br)
		}
	}
	return found, nil
}

// Steer writes the changes that edit makes to a release's spec, and with them the reason, if there is one. The write
// applies only to the version that edit saw; if the release has moved on, edit is asked again.
func (c *Client) Steer(ctx context.Context, br *api.BatchRelease, reason string, edit func(*api.BatchRelease) error) (*api.BatchRelease, error) {
	stale := false
	err := retry.RetryOnConflict(wait.Backoff{Steps: 30, Duration: 10 * time.Millisecond, Jitter: 2}, func() error {
		if stale {
			now, err := c.Release(ctx, br.Name)
			if err != nil {
				return err
			}
			if now.UID != br.UID {
				return Recreated(br.Name)
			}
			br = now
		}
		stale = true
		edited := br.DeepCopy()
		if err := edit(edited); err != nil {
			return err
		}
		patch, err := steeringPatch(br, edited, reason)
		if patch == nil {
			return err
		}
		patched, err := onceSchemaIsLoaded(func() (*api.BatchRelease, error) {
			return c.Releases().Patch(ctx, br.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.PluginFieldManager})
		})
		if err != nil {
			return plainRefusal(br.Name, err)
		}
		br = patched
		return nil
	})
	return br, err
}

// Recreated is the error for a release that has another UID than the one that was meant.
func Recreated(release string) error {
	return fmt.Errorf("release %s was deleted and created again meanwhile; look at it before you repeat this", release)
}

// steeringPatch is nil if the spec is unchanged.
func steeringPatch(before, after *api.BatchRelease, reason string) ([]byte, error) {
	from, err := json.Marshal(before.Spec)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(after.Spec)
	if err != nil {
		return nil, err
	}
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec json.RawMessage `json:"spec"`
	}
	if patch.Spec, err = jsonpatch.CreateMergePatch(from, to); err != nil || string(patch.Spec) == "{}" {
		return nil, err
	}
	patch.Metadata.ResourceVersion = before.ResourceVersion
	if reason != "" {
		patch.Metadata.Annotations = map[string]*string{api.AnnotationReason: &reason}
	} else if _, left := before.Annotations[api.AnnotationReason]; left {
		// No admission rule saw the write that set it. It must not pass for the reason of this one.
		patch.Metadata.Annotations = map[string]*string{api.AnnotationReason: nil}
	}
	return json.Marshal(patch)
}

// ownDenial is how the API server wraps what one of Kiln's admission policies says.
var ownDenial = regexp.MustCompile(`(?s)ValidatingAdmissionPolicy 'kiln-[^']*' with binding '[^']*' denied request: (.+)`)

// plainRefusal keeps only the rule's own sentence. That says what to do, which need not be to ask for a right.
func plainRefusal(release string, err error) error {
	if found := ownDenial.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("release %s was not changed: %s", release, found[1])
	}
	return err
}

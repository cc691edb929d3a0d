package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// Plan is what a release would do, or the next release of a policy. Its JSON form is the output of plan -o json.
type Plan struct {
	// Name is the release's, or with Policy the policy's.
	Name      string `json:"name,omitempty"`
	Policy    bool   `json:"policy,omitempty"`
	Namespace string `json:"namespace"`
	// Class is the ReleaseClass that the strategy comes from, and RequiredBy the cluster policy that requires it.
	Class        string            `json:"class,omitempty"`
	RequiredBy   string            `json:"requiredBy,omitempty"`
	Action       api.Action        `json:"action"`
	Style        api.Style         `json:"style"`
	OnFailure    api.FailurePolicy `json:"onFailure"`
	DeferTraffic bool              `json:"deferTraffic"`
	Interval     api.Duration      `json:"interval,omitempty"`
	Targets      []PlannedTarget   `json:"targets"`
	Batches      []PlannedBatch    `json:"batches"`
	Warnings     []string          `json:"warnings,omitempty"`
}

// PlannedTarget is a workload as it is now, and the change to it.
type PlannedTarget struct {
	Name           string `json:"name"`
	Size           int32  `json:"size"`
	StableRevision string `json:"stableRevision,omitempty"`
	NewRevision    string `json:"newRevision,omitempty"`
	// Images has each container whose image changes.
	Images []ImageChange `json:"images,omitempty"`
	// Config names the ConfigMaps and Secrets that a policy releases with the pods.
	Config []string `json:"config,omitempty"`
	// Service is the one whose requests are split, and Routes those that send to it, unless they could not be read.
	Service       string         `json:"service,omitempty"`
	Routes        []api.RouteRef `json:"routes,omitempty"`
	RoutesUnknown bool           `json:"routesUnknown,omitempty"`
}

// ImageChange is a container's image in the stable template and in the new one. A Rollback is from the present template.
type ImageChange struct {
	Container string `json:"container"`
	From      string `json:"from,omitempty"`
	To        string `json:"to"`
}

// PlannedBatch is a batch, listed or implicit.
type PlannedBatch struct {
	Number       int32            `json:"number"`
	Implicit     bool             `json:"implicit,omitempty"`
	Bake         metav1.Duration  `json:"bake,omitzero"`
	Gates        []api.Gate       `json:"gates,omitempty"`
	Checks       []PlannedCheck   `json:"checks,omitempty"`
	NodeSelector api.NodeSelector `json:"nodeSelector,omitempty"`
	// Match and Mirror are for the steps that have a weight.
	Match  []api.RequestMatch `json:"match,omitempty"`
	Mirror int32              `json:"mirror,omitempty"`
	// Steps has the targets that the batch moves.
	Steps []Step `json:"steps"`
}

// PlannedCheck is a check that a batch asks.
type PlannedCheck struct {
	Name string         `json:"name"`
	At   api.CheckPoint `json:"at"`
}

// Step is the pods of a target that are done before and after a batch. For Scale they are sizes.
type Step struct {
	Target      string `json:"target"`
	From        int32  `json:"from"`
	To          int32  `json:"to"`
	MaxInFlight int32  `json:"maxInFlight,omitempty"`
	// Weight is the percentage of requests for the new pods. It is nil if requests follow the pods.
	Weight *int32 `json:"weight,omitempty"`
}

// Title says whose plan it is, and how many batches it has.
func (p Plan) Title() string {
	name := cmp.Or(p.Name, "Plan")
	if p.Policy {
		name = "Next change under policy " + p.Name
	}
	return fmt.Sprintf("%s: %s in %s", name, p.Action, phrase.Plural(len(p.Batches), "batch", "batches"))
}

// Settings says what holds for all batches.
func (p Plan) Settings() string {
	text := fmt.Sprintf("Style %s. On failure: %s.", p.Style, p.OnFailure)
	if p.Class != "" {
		text = classOf(p.Class, p.RequiredBy) + ". " + text
	}
	if p.DeferTraffic {
		text += " New pods get no traffic until they are smoked."
	}
	if p.Interval != "" {
		text += fmt.Sprintf(" At least %s between batches.", p.Interval)
	}
	return text
}

func classOf(name, requiredBy string) string {
	if requiredBy == "" {
		return "Class " + name
	}
	return fmt.Sprintf("Class %s, which cluster policy %s requires", name, requiredBy)
}

// Change lists the images that change, or else the revisions.
func (t PlannedTarget) Change() string {
	var changes []string
	for _, image := range t.Images {
		changes = append(changes, fmt.Sprintf("%s: %s → %s", image.Container, cmp.Or(image.From, "none"), image.To))
	}
	if len(changes) == 0 && t.NewRevision != "" && t.NewRevision != t.StableRevision {
		return fmt.Sprintf("revision %s → %s", t.StableRevision, t.NewRevision)
	}
	return strings.Join(changes, ", ")
}

// Describe lists what a batch goes through besides moving pods, in order.
func (b PlannedBatch) Describe() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(b.NodeSelector)) {
		parts = append(parts, fmt.Sprintf("nodes %s=%s", key, b.NodeSelector[key]))
	}
	gate := func(g api.Gate) {
		if slices.Contains(b.Gates, g) {
			parts = append(parts, string(g)+" gate")
		}
	}
	checks := func(at api.CheckPoint) {
		for _, check := range b.Checks {
			if check.At == at {
				parts = append(parts, "check "+check.Name)
			}
		}
	}
	gate(api.GateStart)
	checks(api.AtStart)
	checks(api.AtSmoke)
	gate(api.GateTraffic)
	if b.Bake.Duration > 0 {
		parts = append(parts, "bake "+brief(b.Bake.Duration))
	}
	checks(api.AtBake)
	checks(api.AtFinish)
	gate(api.GateFinish)
	return strings.Join(parts, ", ")
}

// Package importer turns the objects of Argo Rollouts, Flagger, Kruise Rollouts and Triton into Kiln's. It does no I/O.
//
// Two rules hold for every tool. Whatever is not imported is named: see the package source. And where something that
// could stop a release is lost, a gate takes its place, so that a person decides.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
	"github.com/kiln-operator/kiln/internal/importer/argo"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/flagger"
	"github.com/kiln-operator/kiln/internal/importer/kruise"
	"github.com/kiln-operator/kiln/internal/importer/source"
	"github.com/kiln-operator/kiln/internal/importer/triton"
	"github.com/kiln-operator/kiln/internal/phrase"
)

type tool struct {
	group, kind string
	versions    []string
	translate   func(*source.Object, source.Input) []draft.Object
	// helpers are the tool's other kinds. They do nothing once it has gone.
	helpers []string
}

var tools = []tool{
	{argo.Group, "Rollout", []string{"v1alpha1"}, argo.Translate, []string{argo.KindTemplate, argo.KindClusterTemplate, "Experiment", "AnalysisRun"}},
	{flagger.Group, "Canary", []string{"v1beta1"}, flagger.Translate, []string{flagger.KindTemplate, "AlertProvider"}},
	{kruise.Group, "Rollout", []string{"v1alpha1", "v1beta1"}, kruise.Translate, []string{"TrafficRouting", "BatchRelease", "RolloutHistory"}},
	{triton.Group, "DeployFlow", []string{"v1alpha1"}, triton.Translate, nil},
}

// Options are the choices of an import.
type Options struct {
	// Namespace is for the objects that name none. If it is empty, they stay without one. A Rollout, Canary or
	// DeployFlow that names another is refused.
	Namespace string
	// AllowLossy lets an import succeed although something has no equivalent.
	AllowLossy bool
}

// Result is what an import gives.
type Result struct {
	Objects []draft.Object
	// Findings has the losses and then the notes, each in the order of the input.
	Findings []source.Finding
}

// Import translates objects that belong together. Its error has a line for each cause.
func Import(objects []manifest.Object, options Options) (Result, error) {
	var in source.Input
	for _, o := range objects {
		in = append(in, source.New(o.TypeMeta, o.JSON, options.Namespace))
	}
	if !slices.ContainsFunc(in, func(o *source.Object) bool { return toolOf(o).kind == o.Kind }) {
		return Result{}, nothingToImport(in)
	}
	refuseRepeats(in)
	var result Result
	for _, o := range in {
		if t := toolOf(o); t.kind == o.Kind {
			if options.Namespace != "" && o.Namespace != options.Namespace {
				o.Refuse("is not in namespace %s; drop --namespace", options.Namespace)
			}
			result.add(o, t, in)
		}
	}
	for _, o := range in {
		switch {
		case o.Bound():
		case slices.Contains(toolOf(o).helpers, o.Kind):
			o.Lose("is not imported, since nothing that is imported uses it")
		default:
			o.Note("is left as it is, and is not in the output")
		}
		result.Findings = append(result.Findings, o.Findings()...)
	}
	slices.SortStableFunc(result.Findings, func(a, b source.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	if err := result.failure(options.AllowLossy); err != nil {
		return Result{}, err
	}
	return result, nil
}

func toolOf(o *source.Object) tool {
	for _, t := range tools {
		if o.GroupVersionKind().Group == t.group {
			return t
		}
	}
	return tool{}
}

func (r *Result) add(o *source.Object, t tool, in source.Input) {
	if !slices.Contains(t.versions, o.GroupVersionKind().Version) {
		o.Refuse("has the apiVersion %q, and only %s is imported", o.APIVersion, strings.Join(t.versions, " or "))
		return
	}
	for _, made := range t.translate(o, in) {
		if slices.ContainsFunc(r.Objects, func(other draft.Object) bool {
			return other.Kind == made.Kind && other.Metadata.Name == made.Metadata.Name && other.Metadata.Namespace == made.Metadata.Namespace
		}) {
			o.Refuse("needs %s %s, and so does an object before it; import them one after the other", made.Kind, made.Metadata.Name)
		}
		r.Objects = append(r.Objects, made)
	}
}

// refuseRepeats refuses a template that is given twice, since it would be a guess which one is in force.
func refuseRepeats(in source.Input) {
	first := map[string]*source.Object{}
	for _, o := range in {
		key := o.APIVersion + " " + o.String()
		if before := first[key]; before == nil {
			first[key] = o
		} else if slices.Contains(toolOf(o).helpers, o.Kind) && !o.Equal(before) {
			o.Refuse("is in the input twice, with different contents")
		}
	}
}

func nothingToImport(in source.Input) error {
	var names []string
	advice := ""
	for _, o := range in {
		names = append(names, o.String())
		if slices.Contains(toolOf(o).helpers, o.Kind) {
			advice = "; a template is imported with the Rollout or Canary that uses it, so add that with -f"
		}
	}
	return fmt.Errorf("the input has no Argo or Kruise Rollout, Flagger Canary or Triton DeployFlow; it has %s%s", line(cmp.Or(phrase.List(names, 5), "nothing")), advice)
}

func (r *Result) failure(allowLossy bool) error {
	if refusals := r.lines(source.Refusal); len(refusals) > 0 {
		return errors.New("this cannot be imported:\n" + strings.Join(refusals, "\n"))
	}
	if losses := r.lines(source.Loss); len(losses) > 0 && !allowLossy {
		return errors.New("this cannot be imported without loss; --allow-lossy would import it as follows:\n" + strings.Join(losses, "\n"))
	}
	return nil
}

func (r *Result) lines(severity source.Severity) (lines []string) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			lines = append(lines, line(f.String()))
		}
	}
	return lines
}

package flagger

import (
	"errors"
	"fmt"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// metrics adds a check for each metric, and a gate to every batch if one is lost.
func (t *translation) metrics(a analysis) {
	// metricsServer is no loss if no metric uses it.
	t.canary.Spec.MetricsServer.Get()
	batches := t.From(1)
	for _, m := range a.Metrics.Items {
		query, err := t.check(m)
		if err == nil {
			// Flagger measures one interval after each change of weight.
			every := draft.Duration(t.interval)
			err = t.AddCheck(api.Check{Name: m.Name.Get(), At: api.AtBake, Delay: every, Interval: every, Prometheus: query}, batches)
		}
		if err != nil {
			m.Lose("%v"+draft.Gated, err)
		}
		if err != nil || !m.Whole() {
			t.Gate(api.GateFinish, batches...)
		}
	}
	// Flagger rolls back at the threshold. Shared out like this, Kiln never puts up with more failures.
	allowed, checks := max(draft.Within(a.Threshold, 0, draft.MaxAttempts)-1, 0), t.Strategy.Checks
	for i := range checks {
		checks[i].FailureLimit = allowed / (t.Last() * int32(len(checks)))
	}
	if len(checks) > 0 && allowed > 0 && len(checks)*len(batches) > 1 {
		a.Threshold.Note("allows %d failures in the whole analysis, and Kiln counts for each check in each batch, so failureLimit is %d", allowed, checks[0].FailureLimit)
	}
}

func (t *translation) check(m metric) (*api.PrometheusCheck, error) {
	c := &api.PrometheusCheck{Min: m.ThresholdRange.Min.Get(), Max: m.ThresholdRange.Max.Get()}
	if threshold := m.Threshold.Get(); !m.ThresholdRange.Has() {
		c.Max = &threshold
		if m.Name.Get() == successRate && !m.TemplateRef.Has() {
			c.Min, c.Max = c.Max, nil
		}
	}
	if c.Min == nil && c.Max == nil || c.Min != nil && c.Max != nil && *c.Min > *c.Max {
		return nil, errors.New("its thresholdRange gives no range of values that pass")
	}
	var query string
	var err error
	if m.TemplateRef.Has() {
		query, err = t.template(m, &c.Endpoint)
	} else {
		query, err = t.ownQuery(m, &c.Endpoint)
	}
	if err == nil {
		query, err = t.render(query, m)
	}
	if err == nil {
		c.Query, err = t.aimAtNewPods(query)
	}
	return c, err
}

// template returns the query of a metric's template, and fills in its server.
func (t *translation) template(m metric, server *api.Endpoint) (string, error) {
	name, namespace := m.TemplateRef.Name.Get(), m.TemplateRef.Namespace.Or(t.Meta.Namespace)
	o := t.in.Find(Group, KindTemplate, namespace, name)
	if o == nil {
		return "", fmt.Errorf("%s %s is not in the input (add it with -f)", KindTemplate, name)
	}
	template := source.Bind[metricTemplate](o)
	template.Metadata.Carry()
	template.Status.Skip()
	provider := template.Spec.Provider
	if kind := provider.Type.Get(); kind != "prometheus" {
		template.Spec.Skip()
		return "", fmt.Errorf("its provider is %q, and only prometheus is imported (a json check can ask Datadog, New Relic and the like)", kind)
	}
	if provider.InsecureSkipVerify.Get() {
		provider.InsecureSkipVerify.Lose("a check always verifies TLS; give it the server's ca")
	}
	server.URL = provider.Address.Get()
	if secret := provider.SecretRef.Name; secret.Has() {
		server.SecretName = draft.Name(secret)
		if namespace != t.Meta.Namespace {
			secret.Note("a check reads Secrets only in its policy's namespace, so Secret %s must be there too", server.SecretName)
		}
	}
	return template.Spec.Query.Get(), nil
}

// ownQuery returns the query of a metric that has no template, and fills in its server.
func (t *translation) ownQuery(m metric, server *api.Endpoint) (string, error) {
	spec := t.canary.Spec
	query := m.Query.Get()
	if query == "" {
		query = builtIn[spec.Provider.Get()][m.Name.Get()]
	}
	if query == "" {
		return "", errors.New("built-in metrics are imported only where spec.provider is istio or linkerd (a compare check can take their place)")
	}
	server.URL = spec.MetricsServer.Get()
	if server.URL == "" {
		return "", errors.New("the address of Prometheus is a flag of Flagger's (set spec.metricsServer in the input)")
	}
	return query, nil
}

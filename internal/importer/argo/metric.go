package argo

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// metricCheck is a metric as a check that has no place in a release yet.
type metricCheck struct {
	api.Check
	from metric
	// takes is the time for a number of measurements, and endless says that they are repeated with no such number.
	takes   time.Duration
	endless bool
	// weaker says that the check may pass where the metric would not.
	weaker bool
}

func (t *translation) metric(m metric, args arguments) (metricCheck, error) {
	e := &expander{args: args}
	c := metricCheck{from: m, Check: api.Check{Name: m.Name.Get(), FailureLimit: e.count(m.FailureLimit, draft.MaxAttempts)}}
	if m.ConsecutiveErrorLimit.Has() {
		c.ErrorLimit = new(e.count(m.ConsecutiveErrorLimit, draft.MaxAttempts))
	}
	delay := draft.ParseDuration(m.InitialDelay.Place, e.plain(m.InitialDelay.Get()))
	interval := draft.ParseDuration(m.Interval.Place, e.plain(m.Interval.Get()))
	c.Delay, c.Interval = draft.Duration(delay), draft.Duration(interval)
	count := e.count(m.Count, draft.MaxAttempts)
	c.endless = count == 0 && interval > 0
	if count > 1 {
		c.takes = delay + draft.Times(m.Count.Place, count, interval)
		if interval == 0 {
			e.fail(errors.New("it has a count and no interval"))
		}
	}

	var cronJob *cronJob
	switch p := m.Provider; {
	case p.Prometheus.Has():
		c.prometheus(e)
	case p.Web.Has():
		c.web(e)
	case p.Job.Has():
		cronJob = c.job(e)
	default:
		e.fail(errors.New("only the providers prometheus, web and job are imported (a json check can ask Datadog, New Relic and the like)"))
	}
	for _, service := range t.managed {
		// If the workload has the Service's name too, only a label or an address can tell which of the two is meant.
		written := e.all.String()
		if draft.Mentions(t.Meta.Name, service) {
			written = strings.Join(append(serviceMatcher.FindAllString(written, -1), hosts(written, service)...), " ")
		}
		if draft.Mentions(written, service) {
			e.fail(fmt.Errorf("it names Service %s, which will no longer stand for one version (a query can use ${pods}, and a Job KILN_POD_IPS)", service))
		}
	}
	if e.err == nil && cronJob == nil && t.roleLabels {
		c.weaker = true
		m.Provider.Note("its query may select on the pod labels that are lost, so a gate waits for approval too")
	}
	if e.err == nil && cronJob != nil {
		c.Job = &api.JobCheck{CronJob: t.addCronJob(c.Name, *cronJob)}
	}
	return c, e.err
}

// serviceMatcher is a condition on a label that routers put a Service's name into.
var serviceMatcher = regexp.MustCompile(`(service|svc|backend|upstream|cluster_name)\w*\s*[=!~]+\s*["'][^"']*`)

// hosts finds a Service as the host of an address, as in http://web/health or web.shop:80. An image, as in shop/web:2, is none.
func hosts(text, service string) []string {
	name := regexp.QuoteMeta(service)
	return regexp.MustCompile(`//`+name+`([^-\w]|$)|(?m:^|[\s="'])`+name+`(\.[-.\w]+)?:\d+([\s/"']|$)`).FindAllString(text, -1)
}

// hashInQuery is hashLabel as Prometheus spells it.
var hashInQuery = strings.ReplaceAll(hashLabel, "-", "_")

func (c *metricCheck) prometheus(e *expander) {
	p := c.from.Provider.Prometheus
	query := e.query(p.Query.Get())
	if strings.Contains(query, hashInQuery) {
		query, c.weaker = strings.ReplaceAll(query, hashInQuery, "pod_template_hash"), true
		p.Query.Lose("a Deployment's pods have no label %s, so the check asks for pod_template_hash, which your Prometheus may not keep; "+
			"a gate waits for approval too, unless you make that change in the input", hashInQuery)
	}
	passing := c.passing(e)
	c.Prometheus = &api.PrometheusCheck{
		Endpoint: api.Endpoint{URL: e.plain(p.Address.Get()), Headers: headers(e, p.Headers)}, Query: query, Min: passing.min, Max: passing.max,
	}
}

var (
	// simplePath is a JSONPath of fields and indexes only.
	simplePath = regexp.MustCompile(`^\{\$?((?:\.[A-Za-z_]\w{0,63}|\[\d{1,6}\]){0,12})\}$`)
	isTrue     = regexp.MustCompile(`^\s*result\s*==\s*true\s*$`)
)

func (c *metricCheck) web(e *expander) {
	w := c.from.Provider.Web
	request := api.JSONRequest{
		Endpoint: api.Endpoint{URL: e.query(w.URL.Get()), Headers: headers(e, w.Headers)}, Method: w.Method.Get(), Body: e.query(w.Body.Get()),
	}
	if request.Method != "POST" && (request.Body != "" || request.Method != "" && request.Method != "GET") {
		e.fail(errors.New("a check sends a GET, or a POST with a body"))
	}
	path := simplePath.FindStringSubmatch(w.JSONPath.Or("{$}"))
	if path == nil {
		e.fail(errors.New("its jsonPath is more than fields and indexes (write it as the CEL of a json check)"))
		return
	}
	if !c.from.FailureCondition.Has() && isTrue.MatchString(c.from.SuccessCondition.Get()) {
		request.Value = "reply" + path[1] + " == true ? 1.0 : 0.0"
		c.JSON = &api.JSONCheck{JSONRequest: request, Min: new(1.0)}
		return
	}
	if strings.Contains(c.from.SuccessCondition.Get()+c.from.FailureCondition.Get(), "result[") {
		e.fail(errors.New("its condition picks an item of the reply (move the index into jsonPath)"))
	}
	passing := c.passing(e)
	request.Value = "double(reply" + path[1] + ")"
	c.JSON = &api.JSONCheck{JSONRequest: request, Min: passing.min, Max: passing.max}
}

func headers(e *expander, list source.List[header]) (headers []api.Header) {
	for _, h := range list.Items {
		headers = append(headers, api.Header{Name: h.Key.Get(), Value: e.plain(h.Value.Get())})
	}
	return headers
}

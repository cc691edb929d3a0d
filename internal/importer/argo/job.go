package argo

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/importer/draft"
)

// maxCronJobStem leaves room for a hash within the 52 characters of a CronJob's name.
const maxCronJobStem = 43

// cronJob is the template that a job check runs, with the JSON that identifies it.
type cronJob struct {
	template batchv1.JobTemplateSpec
	identity string
}

func (c *metricCheck) job(e *expander) *cronJob {
	j := c.from.Provider.Job
	written, err := json.Marshal(batchv1.JobTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: j.Metadata.Labels.Get(), Annotations: j.Metadata.Annotations.Get()}, Spec: j.Spec.Get(),
	})
	job := &cronJob{identity: e.fill(string(written), false, inJSON)}
	if err := errors.Join(err, json.Unmarshal([]byte(job.identity), &job.template)); err != nil {
		e.fail(err)
	}
	if len(job.template.Spec.Template.Spec.Containers) == 0 {
		e.fail(errors.New("its Job has no containers"))
	}
	if strings.Contains(job.identity, hashLabel) {
		e.fail(fmt.Errorf("it names the label %s, which a Deployment's pods do not have", hashLabel))
	}
	if deadline := job.template.Spec.ActiveDeadlineSeconds; deadline != nil && *deadline > 0 && *deadline < 1e6 {
		c.Timeout = draft.Duration(time.Duration(*deadline) * time.Second)
	}
	if c.takes > 0 && e.err == nil {
		c.weaker = true
		c.from.Count.Lose("Kiln repeats a check for a time and not a number of times, so a slow Job runs less often; a gate waits for approval too")
	}
	return job
}

// inJSON escapes a text for the inside of a JSON string.
func inJSON(text string) string {
	// A string always encodes.
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

// addCronJob writes a suspended CronJob, once for each content, and returns its name. The hash keeps apart the uses of
// one metric with different arguments.
func (t *translation) addCronJob(metricName string, job cronJob) string {
	hash := fnv.New32a()
	hash.Write([]byte(t.Meta.Name + job.identity))
	stem := draft.Slug(t.Meta.Name) + "-" + draft.Slug(metricName)
	name := fmt.Sprintf("%s-%08x", strings.TrimRight(stem[:min(len(stem), maxCronJobStem)], "-"), hash.Sum32())
	if !slices.ContainsFunc(t.Beside, func(o draft.Object) bool { return o.Kind == "CronJob" && o.Metadata.Name == name }) {
		meta := metav1.ObjectMeta{Name: name, Namespace: t.Meta.Namespace}
		spec := batchv1.CronJobSpec{Schedule: "@yearly", Suspend: new(true), JobTemplate: job.template}
		t.Beside = append(t.Beside, draft.NewObject(batchv1.SchemeGroupVersion, "CronJob", meta, spec))
	}
	return name
}

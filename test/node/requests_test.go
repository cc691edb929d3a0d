//go:build linux

package node_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	. "github.com/kiln-operator/kiln/test/harness"
)

// requests flow to a workload, ten a second, each on a connection of its own and none tried twice.
type requests struct {
	stop func()

	mu sync.Mutex
	// answers counts the requests by the version that answered.
	answers map[string]int
	lost    []error
}

// serving creates a workload of appV1 behind a Service, and starts sending requests once that answers.
func serving(kind Kind, size int) (*Workload, *requests) {
	GinkgoHelper()
	web := withService(kind, size)
	return web, flow("http://" + Here().Kubectl("get", "service/web", "-o=jsonpath={.spec.clusterIP}"))
}

func withService(kind Kind, size int, changes ...func(*corev1.PodTemplateSpec)) *Workload {
	GinkgoHelper()
	web := kind.Create("web", Size(size), Image(appV1), Template(func(template *corev1.PodTemplateSpec) {
		container := &template.Spec.Containers[0]
		container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
		container.ReadinessProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}},
			PeriodSeconds: 2, TimeoutSeconds: 10,
		}
		for _, change := range changes {
			change(template)
		}
	}))
	Here().Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}`)
	return web
}

// flow starts sending requests to a URL once appV1 answers there.
func flow(url string) *requests {
	GinkgoHelper()
	Eventually(get).WithArguments(url, time.Second).Should(Equal("1"))

	ctx, cancel := context.WithCancel(Here().Ctx)
	var flying sync.WaitGroup
	r := &requests{answers: map[string]int{}, stop: func() {
		cancel()
		flying.Wait()
	}}
	DeferCleanup(r.stop)
	flying.Go(func() {
		for pace := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-pace {
			flying.Go(func() { r.count(get(url, 20*time.Second)) })
		}
	})
	return r
}

func get(url string, timeout time.Duration) (string, error) {
	return send(&http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}, url, nil)
}

func send(client *http.Client, url string, header http.Header) (string, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	maps.Copy(request.Header, header)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), errors.Join(err, response.Body.Close())
}

func (r *requests) count(version string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.lost = append(r.lost, fmt.Errorf("at %s: %w", time.Now().Format(time.TimeOnly), err))
		return
	}
	r.answers[version]++
}

func (r *requests) versions() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.answers)
}

// awaitMore waits until a version has answered 20 more requests.
func (r *requests) awaitMore(version string) {
	GinkgoHelper()
	Eventually(r.versions).Should(HaveKeyWithValue(version, BeNumerically(">=", r.versions()[version]+20)))
}

// expectNoneLost waits until the last pod that was taken away has ended and the version serves, and stops the requests.
func (r *requests) expectNoneLost(version string) {
	GinkgoHelper()
	Eventually(Here().Kubectl).WithArguments("get", "pods", "-l=app=web", "-o=jsonpath={..deletionTimestamp}").WithPolling(time.Second).Should(BeEmpty())
	r.awaitMore(version)
	r.stop()
	AddReportEntry("Requests answered, by version", fmt.Sprint(r.answers))
	Expect(errors.Join(r.lost...)).To(Succeed())
}

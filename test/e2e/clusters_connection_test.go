package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

// proxiedCluster gives the shared cluster a name, behind a proxy that sees each request.
func proxiedCluster(name string, rule proxy.Rule) {
	GinkgoHelper()
	between, err := proxy.Start(Here().Sandbox)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(between.Close)
	between.SetRule(rule)
	storeKubeconfig(name, kubeconfigFor(Here(), between.URL))
}

var _ = Describe("A cluster's kubeconfig", func() {
	It("is refused if it runs a command, reads a file or is unusable", func() {
		web, dir := Deployment.Create("web", Size(1)), GinkgoT().TempDir()
		untouched := watchUntouched(web)
		var requests atomic.Int32
		between, err := proxy.Start(Here().Sandbox)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(between.Close)
		between.SetRule(func(*http.Request) proxy.Fault { requests.Add(1); return proxy.Fault{} })
		expectRefused := func(cluster, reason string) {
			GinkgoHelper()
			Expect(refusalOf(Here().Release(``, inCluster(cluster, web.To(V2))))).To(And(
				ContainSubstring(cluster+"-kubeconfig"), ContainSubstring(reason), Not(ContainSubstring(Here().Sandbox.Config.BearerToken))))
		}

		// These files would work, if they were read.
		token, authority, ran := filepath.Join(dir, "token"), filepath.Join(dir, "ca"), filepath.Join(dir, "ran")
		Expect(os.WriteFile(token, []byte(Here().Sandbox.Config.BearerToken), 0o600)).To(Succeed())
		Expect(os.WriteFile(authority, Here().Sandbox.Config.CAData, 0o600)).To(Succeed())
		command := &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "touch", Args: []string{ran}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for _, user := range []struct {
			name, reason string
			clientcmdapi.AuthInfo
		}{
			{"exec", "runs a command", clientcmdapi.AuthInfo{Exec: command}},
			{"provider", "runs a command", clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc"}}},
			{"token", "reads a file", clientcmdapi.AuthInfo{TokenFile: token}},
			{"certificate", "reads a file", clientcmdapi.AuthInfo{ClientCertificate: authority}},
			{"key", "reads a file", clientcmdapi.AuthInfo{ClientKey: token}},
		} {
			config := kubeconfigFor(Here(), between.URL)
			config.AuthInfos["it"] = &user.AuthInfo
			storeKubeconfig(user.name, config)
			expectRefused(user.name, user.reason)
		}
		config := kubeconfigFor(Here(), between.URL)
		config.Clusters["it"] = &clientcmdapi.Cluster{Server: between.URL, CertificateAuthority: authority}
		storeKubeconfig("authority", config)
		expectRefused("authority", "reads a file")

		config = kubeconfigFor(Here(), between.URL)
		config.CurrentContext = "absent"
		storeKubeconfig("context", config)
		expectRefused("context", "no usable current context")
		storeKubeconfigData("text", map[string][]byte{"value": []byte(Here().Sandbox.Config.BearerToken)})
		expectRefused("text", "is not a kubeconfig")
		storeKubeconfigData("misplaced", map[string][]byte{"config": []byte("{}")})
		expectRefused("misplaced", `has no key "value"`)
		expectRefused("absent", "does not exist")

		Expect(ran).NotTo(BeAnExistingFile())
		Expect(requests.Load()).To(BeZero())
		untouched()
	})

	It("is picked up when a bad token is mended, and when the Secret comes back in mid-release", func() {
		web, way := Deployment.Create("web", Size(2)), relayTo(Here())
		config := kubeconfigFor(Here(), way.URL)
		config.AuthInfos["it"].Token = "expired"
		storeKubeconfig("east", config)
		r := Here().Release(oneThenGate, inCluster("east", web.To(V2)))
		Expect(r.AwaitMessage("deployment/web@east is unreachable").Message).To(ContainSubstring("Unauthorized"))
		storeKubeconfig("east", kubeconfigFor(Here(), way.URL))
		r.AwaitGate(1, api.GateFinish)

		Here().Kubectl("delete", "secret", "east-kubeconfig")
		r.AwaitMessage("east-kubeconfig does not exist")
		Eventually(way.Connections).Should(BeZero())
		r.Approve(1)
		storeKubeconfig("east", kubeconfigFor(Here(), way.URL))
		r.AwaitResult(api.ResultSucceeded)
		web.ExpectHandedBack()
	})
})

var _ = Describe("The connection to another cluster", func() {
	It("is shared, and closes with the last release that needs it", func() {
		way := selfAsEast()
		web, agent := Deployment.Create("web", Size(2)), DaemonSet.Create("agent", Size(2))
		first, second := Here().Release(oneThenGate, inCluster("east", web.To(V2))), Here().Release(oneThenGate, inCluster("east", agent.To(V2)))
		first.AwaitGate(1, api.GateFinish)
		second.AwaitGate(1, api.GateFinish)
		Eventually(way.Connections).Should(Equal(1))
		first.Approve(1)
		first.AwaitResult(api.ResultSucceeded)
		Expect(way.Connections()).To(Equal(1))
		second.Delete()
		second.AwaitGone()
		Eventually(way.Connections).Should(BeZero())
		Expect(agent.ReadyImages()).To(Equal(Counts{V1: 2}))
	})

	It("watches, and asks for nothing while a release waits", func() {
		var reads atomic.Int32
		proxiedCluster("east", func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodGet {
				reads.Add(1)
			}
			return proxy.Fault{}
		})
		web := Deployment.Create("web", Size(2))
		r := Here().Release(oneThenGate, inCluster("east", web.To(V2)))
		r.AwaitGate(1, api.GateFinish)
		before := reads.Load()
		Consistently(reads.Load, 2*time.Second).Should(Equal(before))
		Here().SetBehavior(web.PodsOn(V2)[0], simulator.Crash)
		r.AwaitWaiting(api.ReasonFailure)
		Expect(reads.Load()).To(Equal(before))
	})

	for _, mode := range []relay.Mode{relay.Dropping, relay.Silent} {
		title := map[relay.Mode]string{relay.Dropping: "is dropped", relay.Silent: "is silent"}[mode]
		It("is named if it "+title+" from the start, and the release goes on when it works", Slow, func() {
			way, web := selfAsEast(), Deployment.Create("web", Size(1))
			way.Set(mode)
			r := Here().Release(``, inCluster("east", web.To(V2)))
			r.AwaitMessage("deployment/web@east is unreachable")
			way.Set(relay.Open)
			r.AwaitResult(api.ResultSucceeded)
		})

		It("keeps no other release waiting, nor this one from being stopped, if it "+title+" in mid-release", Slow, func() {
			way, web := selfAsEast(), Deployment.Create("web", Size(2))
			r := Here().Release(oneThenGate, inCluster("east", web.To(V2)))
			r.AwaitGate(1, api.GateFinish)
			way.Set(mode)
			r.Approve(1)
			Deployment.Create("other", Size(1)).Release(V2, ``).AwaitResult(api.ResultSucceeded)
			r.AwaitMessage("deployment/web@east is unreachable")
			r.Cancel(api.CancelStop)
			Expect(r.AwaitResult(api.ResultCanceled).Message).To(ContainSubstring("deployment/web@east could not be reached and may still be held"))
			Eventually(way.Connections).Should(BeZero())

			By("leaving the workload to a later release")
			way.Set(relay.Open)
			Here().Release(`action: Rollback`, inCluster("east", web.Target())).AwaitResult(api.ResultSucceeded)
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 2}))
			web.ExpectHandedBack()
		})
	}

	It("blocks a release if it does not come up by the deadline, until it does", func() {
		way, web := selfAsEast(), Deployment.Create("web", Size(1))
		way.Set(relay.Dropping)
		r := Here().Release(``, inCluster("east", web.To(V2)))
		expectBlockedBy(r, "deployment/web@east is unreachable")
		way.Set(relay.Open)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("takes no target back if it stays down past the deadline", func() {
		way, near, far := selfAsEast(), Deployment.Create("near", Size(2)), StatefulSet.Create("far", Size(2))
		r := Here().Release(oneThenGateOrBack, near.To(V2), inCluster("east", far.To(V2)))
		r.AwaitGate(1, api.GateFinish)
		way.Set(relay.Dropping)
		r.AwaitMessage("statefulset/far@east is unreachable")
		r.Approve(1)
		expectBlockedBy(r, "statefulset/far@east is unreachable")
		Expect(near.Images()).To(Equal(Counts{V1: 1, V2: 1}))
		way.Set(relay.Open)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("lets a deleted release be stopped while it is down", func() {
		way, web := selfAsEast(), Deployment.Create("web", Size(2))
		r := Here().Release(oneThenGate, inCluster("east", web.To(V2)))
		r.AwaitGate(1, api.GateFinish)
		way.Set(relay.Dropping)
		r.AwaitMessage("deployment/web@east is unreachable")
		r.Steer(`strategy: {deadline: 1s}`)
		r.Delete()
		r.AwaitMessage("set spec.cancel to Stop")
		r.Cancel(api.CancelStop)
		r.AwaitGone()
		Expect(web.Get().Hold()).To(Equal(api.HoldHeld))
	})

	It("does not keep other targets from going back while it is down", func() {
		way := selfAsEast()
		near, far := Deployment.Create("near", Size(2)), StatefulSet.Create("far", Size(2))
		r := Here().Release(`strategy: {batches: [{targets: [{name: near}]}, {replicas: 1, gates: [Finish]}]}`, near.To(V2), inCluster("east", far.To(V2)))
		r.AwaitGate(2, api.GateFinish)
		way.Set(relay.Dropping)
		r.Cancel(api.CancelRollback)
		near.AwaitReady(Counts{V1: 2})
		Expect(r.AwaitMessage("statefulset/far@east is unreachable").Phase).To(Equal(api.PhaseRollingBack))
		Expect(far.Images()).To(Equal(Counts{V1: 1, V2: 1}))
		way.Set(relay.Open)
		r.AwaitResult(api.ResultRolledBack)
		Expect(far.ReadyImages()).To(Equal(Counts{V1: 2}))
		near.ExpectHandedBack()
		far.ExpectHandedBack()
	})

	It("does not deadlock two releases that know one cluster by different names", func() {
		a, b := Deployment.Create("a", Size(1)), Deployment.Create("b", Size(1))
		// Each release's write to one workload is held back until both have sent theirs; that to the other fails.
		var sent sync.WaitGroup
		var crossed atomic.Bool
		sent.Add(2)
		only := func(name string) proxy.Rule {
			arrive := sync.OnceFunc(sent.Done)
			DeferCleanup(arrive)
			return func(request *http.Request) proxy.Fault {
				write := request.Method == http.MethodPatch && strings.Contains(request.URL.Path, "/deployments/") && !request.URL.Query().Has("dryRun")
				switch {
				case !write || crossed.Load():
				case strings.HasSuffix(request.URL.Path, "/"+name):
					arrive()
					sent.Wait()
				default:
					return proxy.Fault{Status: http.StatusServiceUnavailable}
				}
				return proxy.Fault{}
			}
		}
		proxiedCluster("east", only("a"))
		proxiedCluster("orient", only("b"))
		releases := []*Release{
			Here().Release(``, inCluster("east", a.To(V2)), inCluster("east", b.To(V2))),
			Here().Release(``, inCluster("orient", a.To(V3)), inCluster("orient", b.To(V3))),
		}
		for _, w := range []*Workload{a, b} {
			Eventually(versionsOfWorkload).WithArguments(w).Should(ContainElement(HaveField("Labels", HaveKey(api.LabelRelease))))
		}
		crossed.Store(true)
		for _, r := range releases {
			r.AwaitResult(api.ResultSucceeded)
		}
		Expect(a.ReadyImages()).To(Equal(b.ReadyImages()))
		a.ExpectHandedBack()
		b.ExpectHandedBack()
	})
})

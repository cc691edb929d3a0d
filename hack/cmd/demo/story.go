package main

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli"
)

func (s *stage) play() error {
	released := pods{"shop/web:2": 10, "shop/api:2": 6, "shop/agent:2": 4}

	s.tell("A Deployment, a CloneSet and an Advanced DaemonSet run version 1.")
	s.run(cli.ExitOK, "apply -f workloads.yaml")
	s.await(pods{"shop/web:1": 10, "shop/api:1": 6, "shop/agent:1": 4})

	s.tell("Version 2 goes to one pod of each, and waits for a person.")
	s.run(cli.ExitOK, "kiln plan -f good.yaml")
	s.run(cli.ExitOK, "apply -f good.yaml")
	s.run(cli.ExitAwaiting, "kiln wait shop-v2")
	s.await(pods{"shop/web:1": 9, "shop/api:1": 5, "shop/agent:1": 3, "shop/web:2": 1, "shop/api:2": 1, "shop/agent:2": 1})

	s.tell("Once approved it goes to half of the pods, bakes, and goes to the rest.")
	s.run(cli.ExitOK, "kiln approve shop-v2 --batch 1 --gate Finish")
	s.run(cli.ExitOK, "kiln status shop-v2 --watch")
	s.expect("shop-v2", api.ResultSucceeded)
	s.await(released)

	s.tell("Version 3 crashes. It gets no further than its first batch, and is taken back.")
	s.run(cli.ExitOK, "apply -f bad.yaml")
	s.run(cli.ExitOK, "kiln status web-v3 --watch")
	s.expect("web-v3", api.ResultRolledBack)
	s.await(released)
	s.run(cli.ExitOK, "kiln history")
	return s.err
}

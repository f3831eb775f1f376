package node_test

import (
	"regexp"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestEveryMemberKnowsTheMastersWebUI(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	leader := start(t, tr, cluster)
	var links []string
	for _, m := range []*member{leader, launch(t, tr, cluster, standbyOf(leader))} {
		var info struct {
			Config struct {
				Link string `json:"mesos_leader_ui_url"`
			} `json:"marathon_config"`
		}
		noderig.Eventually(t, "it has a link", func() bool { return m.Read("/v2/info", &info) == nil && info.Config.Link != "" })
		links = append(links, info.Config.Link)
	}
	if links[0] != links[1] || !regexp.MustCompile(`^http://[\w.]+:\d+/$`).MatchString(links[0]) {
		t.Errorf("links %q", links)
	}
}

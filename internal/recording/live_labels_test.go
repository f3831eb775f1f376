package recording

import "testing"

func TestAStrippedRecordingKeepsWhichLabelsAreLive(t *testing.T) {
	const app = `{"id":"/web","cmd":"serve","cpus":0.1,"labels":{"ekiden.live_labels":"HAPROXY_","HAPROXY_0_VHOST":%q,"team":%q}}`
	w := newWorld(t, Config{}, threeAgents()...)
	w.deploy(app, "a.example", "blue")
	first := w.instance("/web").ID
	w.deploy(app, "b.example", "blue")
	if w.instance("/web").ID != first {
		t.Error("a live label restarted the app")
	}
	w.deploy(app, "b.example", "red")
	if got, err := play(t, strip(t, w.finish())); err != nil || got.Compared != w.steps {
		t.Errorf("got %+v, %v; want %d steps compared", got, err, w.steps)
	}
}

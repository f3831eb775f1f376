package v2

import "context"

// Info is what /v2/info shows besides the records. It must hold no credentials.
type Info struct {
	// Version is Ekiden's own, and BuildRef its commit.
	Version, BuildRef string
	Marathon          MarathonConfig
	ZooKeeper         ZooKeeperConfig
	HTTP              HTTPConfig
	// MasterURL, which may be nil, returns the leading master's web UI, or "" if that is unknown.
	MasterURL func(context.Context) string
}

// MarathonConfig holds the flags that /v2/info shows, in their own units. Strict
// clients refuse any other key.
type MarathonConfig struct {
	AccessControlAllowOrigin []string `json:"access_control_allow_origin,omitempty"`
	Checkpoint               bool     `json:"checkpoint"`
	DeclineOfferDuration     int64    `json:"decline_offer_duration"`
	DefaultNetworkName       string   `json:"default_network_name,omitempty"`
	EnvVarsPrefix            string   `json:"env_vars_prefix,omitempty"`
	FailoverTimeout          int64    `json:"failover_timeout"`
	Features                 []string `json:"features"`
	FrameworkName            string   `json:"framework_name"`
	HA                       bool     `json:"ha"`
	Hostname                 string   `json:"hostname"`
	LocalPortMax             int      `json:"local_port_max"`
	LocalPortMin             int      `json:"local_port_min"`
	Master                   string   `json:"master"`
	MesosLeaderUIURL         string   `json:"mesos_leader_ui_url,omitempty"`
	MesosRole                string   `json:"mesos_role"`
	MesosUser                string   `json:"mesos_user,omitempty"`
	ReconciliationInterval   int64    `json:"reconciliation_interval"`
	TaskLaunchTimeout        int64    `json:"task_launch_timeout"`
	TaskReservationTimeout   int64    `json:"task_reservation_timeout"`
	WebUIURL                 string   `json:"webui_url,omitempty"`
}

// ZooKeeperConfig is empty for a member that runs alone.
type ZooKeeperConfig struct {
	ZK             string `json:"zk,omitempty"`
	SessionTimeout int64  `json:"zk_session_timeout,omitempty"`
	MaxVersions    int    `json:"zk_max_versions,omitempty"`
}

// HTTPConfig holds the ports that the API listens on.
type HTTPConfig struct {
	HTTPPort  int `json:"http_port"`
	HTTPSPort int `json:"https_port"`
}

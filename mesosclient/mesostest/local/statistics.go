package local

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// executorUse is an element of an agent's /monitor/statistics.
type executorUse struct {
	ID          string `json:"executor_id"`
	FrameworkID string `json:"framework_id"`
	Statistics  struct {
		Timestamp float64 `json:"timestamp"`
		CPU       float64 `json:"cpus_user_time_secs"`
		Resident  int     `json:"mem_rss_bytes"`
	} `json:"statistics"`
}

// serveStatistics sums up each executor's processes. It needs /proc, and counts all cpu time as user time.
func (a *agent) serveStatistics(w http.ResponseWriter, _ *http.Request) {
	processes, err := procfs.AllProcs()
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotImplemented)
		return
	}
	byExecutor, byGroup := map[string]*executorUse{}, map[int]*executorUse{}
	a.mu.Lock()
	for _, r := range a.runs {
		if id, _ := executorOf(r.Launch); r.group != nil {
			if byExecutor[id] == nil {
				byExecutor[id] = &executorUse{ID: id, FrameworkID: r.Framework.ID.Value}
			}
			byGroup[r.group.id()] = byExecutor[id]
		}
	}
	a.mu.Unlock()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && byGroup[stat.PGRP] != nil {
			sum := &byGroup[stat.PGRP].Statistics
			stat.UTime += uint(stat.CUTime + stat.CSTime) // of the children that it has waited for
			sum.Timestamp, sum.CPU, sum.Resident = float64(time.Now().UnixMicro())/1e6, sum.CPU+stat.CPUTime(), sum.Resident+stat.ResidentMemory()
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(slices.AppendSeq([]*executorUse{}, maps.Values(byExecutor))) // The client may have left.
}

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

type volumesCommand struct {
	Remote  `embed:""`
	List    listVolumesCommand    `cmd:"" default:"withargs" help:"List persistent volumes, also those of deleted apps."`
	Destroy destroyVolumesCommand `cmd:"" help:"Destroy volumes that are not in use, with their data."`
}

type listVolumesCommand struct {
	ID      serviceID `arg:"" optional:"" help:"List only those of this app, pod or group."`
	Listing `embed:""`
}

func (c *client) volumes(ctx context.Context, id serviceID, limit int) (wire.Page[wire.Volume], error) {
	return list[wire.Volume](ctx, c, v1+"/volumes", url.Values{"service": {string(id)}}, limit)
}

func (c *listVolumesCommand) Run(ctx context.Context, t *Terminal, parent *volumesCommand) error {
	return parent.run(t, func(s session) error {
		page, err := s.volumes(ctx, c.ID, c.limit(s.output))
		if err != nil {
			return err
		}
		s.table(volumeRows(page.Items))
		s.showRest(len(page.Items), page.Total)
		return s.document(page.Items)
	})
}

func volumeRows(volumes []wire.Volume) [][]string {
	rows := [][]string{{"ID", "SERVICE", "HOST", "MIB", "STATE", "UNTIL"}}
	for _, v := range volumes {
		var size, until string
		if v.SizeMiB > 0 {
			size = fmt.Sprint(v.SizeMiB)
		}
		if v.Until != 0 {
			until = v.Until.String()
		}
		rows = append(rows, []string{v.ID, v.Service, v.Host, size, string(v.State), until})
	}
	return rows
}

type destroyVolumesCommand struct {
	IDs []string `arg:"" name:"id" sep:"none" help:"A volume or its instance. An app or pod, as /shop/db, stands for its retained volumes."`
}

func (c *destroyVolumesCommand) Run(ctx context.Context, t *Terminal, parent *volumesCommand) error {
	return parent.run(t, func(s session) error {
		var named wire.VolumeIDs
		for _, id := range c.IDs {
			ids, err := s.volumesNamed(ctx, id)
			if err != nil {
				return err
			}
			named.IDs = append(named.IDs, ids...)
		}
		body, _ := json.Marshal(named) // strings always have a form
		doomed, err := post[wire.Volumes](ctx, s.client, v1+"/volumes/destroy", nil, body)
		if err != nil {
			return err
		}
		for _, v := range doomed.Volumes {
			s.linef("Volume %s is destroyed as soon as %s offers it.", v.ID, v.Host)
		}
		return s.document(doomed.Volumes)
	})
}

// volumesNamed takes a service for its own retained volumes, and never a group for all below it.
func (c *client) volumesNamed(ctx context.Context, id string) (ids []string, _ error) {
	if !strings.HasPrefix(id, "/") {
		return []string{id}, nil
	}
	page, err := c.volumes(ctx, serviceID(id), everything)
	for _, v := range page.Items {
		if v.Service == id && v.State == wire.VolumeRetained {
			ids = append(ids, v.Instance)
		}
	}
	if err == nil && len(ids) == 0 {
		err = fmt.Errorf("no app or pod %s has retained volumes; see ekiden volumes", id)
	}
	return ids, err
}

// showVolumes prints a line for each volume that a plan concerns.
func (o *output) showVolumes(changes []wire.VolumeChange) {
	for _, v := range changes {
		switch where := fmt.Sprintf("volume %s on %s", v.ID, v.Host); v.Effect {
		case wire.ReuseVolume:
			o.paintf(green, "+ reuse %s", where)
		case wire.RetainVolume:
			o.paintf(red, "- retain %s: it is destroyed at %s unless %s returns", where, v.Until, v.Service)
		case wire.LeaveVolume:
			o.paintf(red, "! leave %s: %s does not fit its reservation and runs without its data, which is destroyed at %s", where, v.Service, v.Until)
		default:
			o.paintf(red, "- %s %s", v.Effect, where)
		}
	}
}

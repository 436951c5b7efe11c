package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Host is a machine that a task used through the gateway.
type Host struct {
	Name  string `json:"name"`
	Local bool   `json:"local"`
	// Trouble says why work there may not go on. It is empty if nothing speaks against it.
	Trouble string `json:"trouble,omitempty"`
}

type snapshot struct {
	Hosts           []listedHost
	Jobs, Terminals []struct {
		HostName string `json:"host_name"`
		Task     string `json:"task_ref"`
	}
}

type listedHost struct {
	Host, Name, Reachable, Auth scalar
	Local                       bool
}

func (c *Client) snapshot(ctx context.Context) (state snapshot, err error) {
	if c.Has(featureHosts) {
		err = c.call(ctx, "/v1/snapshot", nil, &state)
	}
	return state, err
}

func (c *Client) localHost(ctx context.Context) (string, error) {
	state, err := c.snapshot(ctx)
	for _, host := range state.Hosts {
		if host.Local {
			return string(cmp.Or(host.Host, host.Name)), err
		}
	}
	return "local", err
}

// HostsOf returns the hosts on which a task ran a job or a terminal, by name, to be checked before a resume.
func (c *Client) HostsOf(ctx context.Context, task string) ([]Host, error) {
	state, err := c.snapshot(ctx)
	if err != nil || task == "" {
		return nil, err
	}
	var names []string
	for _, use := range slices.Concat(state.Jobs, state.Terminals) {
		if use.Task == task && use.HostName != "" {
			names = append(names, use.HostName)
		}
	}
	slices.Sort(names)
	var hosts []Host
	for _, name := range slices.Compact(names) {
		host := Host{Name: name, Trouble: "the gateway no longer lists it"}
		if i := slices.IndexFunc(state.Hosts, func(h listedHost) bool { return string(h.Name) == name }); i >= 0 {
			host.Local, host.Trouble = state.Hosts[i].Local, state.Hosts[i].trouble()
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func (h listedHost) trouble() string {
	switch auth := strings.ToLower(string(h.Auth)); {
	case h.Local:
		return ""
	case h.Reachable == "false":
		return "it cannot be reached"
	case h.Reachable != "true":
		return "whether it can be reached is unknown"
	case auth == "":
		return "whether its login still holds is unknown"
	case auth == "false":
		return "its login no longer holds"
	case auth != "true" && auth != "ok":
		return "the gateway reports its login as " + string(h.Auth)
	}
	return ""
}

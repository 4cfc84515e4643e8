package backup

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// joinManifests writes the sources' manifests as one archive, with the regions under their new names, and the control store as the
// newest has it. An ordinary restore can then take that.
func joinManifests(w io.Writer, sources []*source) error {
	byAge := func(a, b *source) int { return cmp.Compare(a.manifest.CreatedAt, b.manifest.CreatedAt) }
	manifest := Manifest{Version: version, CreatedAt: slices.MinFunc(sources, byAge).manifest.CreatedAt}
	var ids []string
	renamed := map[string]string{}
	for _, src := range sources {
		ids, manifest.Regions = append(ids, src.manifest.ID), append(manifest.Regions, src.target.Name)
		renamed[src.name()] = src.target.Name
	}
	manifest.ID = strings.Join(ids, "+")
	a := newWriter(w)
	if err := a.json(manifestFrame, manifest); err != nil {
		return err
	}
	for _, src := range sources {
		if err := src.writeRegion(a); err != nil {
			return err
		}
	}
	if err := slices.MaxFunc(sources, byAge).writeControl(a, renamed); err != nil {
		return err
	}
	return a.finish()
}

func (src *source) writeRegion(a *writer) error {
	m, region := src.manifest, src.target.Name
	for _, stored := range m.stored {
		stored.region = region
		if err := a.stored(stored); err != nil {
			return err
		}
	}
	for name, chunks := range m.segments {
		data, err := io.ReadAll(m.joined(chunks))
		if err != nil {
			return err
		}
		if err := a.segment(name, data); err != nil {
			return err
		}
	}
	for id, t := range m.states[src.name()] {
		if err := a.state(topicState{region: region, id: id, topic: t}); err != nil {
			return err
		}
	}
	for _, suffix := range []string{checkpointsSuffix, catalogSuffix} {
		if err := a.frame(tableFrame, []byte(region+suffix)); err != nil {
			return err
		}
		if err := m.entries(src.name()+suffix, a.entry); err != nil {
			return err
		}
	}
	return nil
}

// writeControl joins each table's parts, in which a later entry takes the place of an earlier one.
func (src *source) writeControl(a *writer, renamed map[string]string) error {
	for _, table := range src.manifest.tables {
		if strings.Contains(table.name, "_") {
			continue
		}
		entries := documents{}
		for _, r := range append(slices.Clone(src.parts), src.manifest) {
			err := r.entries(table.name, func(key string, value []byte) (err error) {
				if table.name == controlTable && kindOf(key) == tenantKind {
					value, err = renameRegions(value, renamed)
				}
				entries[key] = value
				return err
			})
			if err != nil {
				return err
			}
		}
		if err := a.table(table.name, entries); err != nil {
			return err
		}
	}
	return nil
}

// renameRegions keeps a tenant that may use only some regions able to reach its records.
func renameRegions(tenant []byte, renamed map[string]string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(tenant, &fields); err != nil || fields["regions"] == nil {
		return tenant, err
	}
	var names []string
	if err := json.Unmarshal(fields["regions"], &names); err != nil {
		return nil, err
	}
	var after []string
	for _, name := range names {
		if name = cmp.Or(renamed[name], name); !slices.Contains(after, name) {
			after = append(after, name)
		}
	}
	var err error
	fields["regions"], err = json.Marshal(after)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

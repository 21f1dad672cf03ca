package syscat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
)

// timingBits are those of pg_trigger.tgtype, in which the lowest bit means FOR EACH ROW.
var timingBits = map[catalog.TriggerTiming]int{catalog.Before: 2, catalog.InsteadOf: 64}

// shownEvents is in the order in which PostgreSQL prints them.
var shownEvents = []catalog.TriggerEvent{catalog.OnInsert, catalog.OnDelete, catalog.OnUpdate, catalog.OnTruncate}

func (p *part) addTrigger(o *catalog.Object, table *relation) {
	p.triggers = append(p.triggers, o)
	if o.Trigger().IsConstraint {
		p.constraints = append(p.constraints, &constraint{o.TriggerConstraint(), table.Object})
	}
}

func triggerRows(p *part, add adder) {
	for _, o := range p.triggers {
		d := o.Trigger()
		add(row{
			"oid": o.OID, "tgrelid": o.Owner, "tgparentid": o.Inherits, "tgname": o.Name, "tgfoid": d.Function,
			"tgenabled":     string(d.Mode),
			"tgtype":        int(d.Events) | timingBits[d.Timing] | either(d.ForEachRow, 1, 0),
			"tgconstraint":  when(d.IsConstraint, o.TriggerConstraint().OID),
			"tgconstrrelid": d.From, "tgdeferrable": d.Deferrable, "tginitdeferred": d.Deferred,
			"tgnargs": len(d.Arguments), "tgattr": d.UpdateOf,
			"tgargs":     join(d.Arguments, "", func(argument string) string { return argument + "\x00" }),
			"tgqual":     when(d.HasCondition(), node{conditionNode, o.OID, 0}.String()),
			"tgoldtable": when(d.OldTable != "", d.OldTable), "tgnewtable": when(d.NewTable != "", d.NewTable),
		})
	}
}

func (d dependencies) ofTrigger(o *catalog.Object) {
	self := addressOf(o)
	d.link(self, address{class: "pg_class", oid: o.Owner}, 'a')
	d.link(self, address{class: "pg_class", oid: o.Trigger().From}, 'a')
	d.onText(self, o.Text(), o.Trigger().From)
}

func (s *Snapshot) triggerDefinition(o *catalog.Object, pretty bool) (string, error) {
	d, table := o.Trigger(), s.Catalog.Object(o.Owner)
	var events []string
	for _, event := range shownEvents {
		if event == catalog.OnUpdate && len(d.UpdateOf) > 0 {
			list := columnNames(table, d.UpdateOf)
			events = append(events, "UPDATE OF "+list[1:len(list)-1])
		} else if d.Events&event != 0 {
			events = append(events, event.String())
		}
	}
	words := []string{
		either(d.IsConstraint, "CREATE CONSTRAINT TRIGGER", "CREATE TRIGGER"), text.QuoteIdent(o.Name),
		string(d.Timing), strings.Join(events, " OR "),
		"ON", either(pretty, s.relationName(table),
			qualified(either(table.IsTemporary(), "pg_temp", table.Schema), table.Name)),
	}
	if from := s.Catalog.Object(d.From); from != nil {
		words = append(words, "FROM", s.relationName(from))
	}
	if d.IsConstraint {
		words = append(words, either(d.Deferrable, "DEFERRABLE", "NOT DEFERRABLE"))
		words = append(words, "INITIALLY", either(d.Deferred, "DEFERRED", "IMMEDIATE"))
	}
	if d.OldTable != "" || d.NewTable != "" {
		words = append(words, "REFERENCING")
	}
	if d.OldTable != "" {
		words = append(words, "OLD TABLE AS", text.QuoteIdent(d.OldTable))
	}
	if d.NewTable != "" {
		words = append(words, "NEW TABLE AS", text.QuoteIdent(d.NewTable))
	}
	words = append(words, "FOR EACH", levelOf(d))
	if d.HasCondition() {
		words = append(words, "WHEN ("+s.expression(d.Text, table, pretty)+")")
	}
	return strings.Join(append(words, s.triggerAction(d)), " "), nil
}

func levelOf(d *catalog.TriggerDetail) string { return either(d.ForEachRow, "ROW", "STATEMENT") }

func (s *Snapshot) triggerAction(d *catalog.TriggerDetail) string {
	name := catalog.BuiltInTriggers[d.Function]
	if function := s.Catalog.Object(d.Function); function != nil {
		name = join(s.deparser().Name(function), ".", text.QuoteIdent)
	}
	quote := func(argument string) string { return "'" + strings.ReplaceAll(argument, "'", "''") + "'" }
	return "EXECUTE FUNCTION " + name + "(" + join(d.Arguments, ", ", quote) + ")"
}

// eachStandardTrigger is for those of the tables that the current role may do more with than read.
func (s *Snapshot) eachStandardTrigger(visit func(o, table *catalog.Object, names row)) {
	const changes = catalog.Insert | catalog.Update | catalog.Delete | catalog.Truncate | catalog.References | catalog.Trigger
	triggers := s.Catalog.OfKind(catalog.TriggerKind)
	slices.SortStableFunc(triggers, func(a, b *catalog.Object) int { return cmp.Compare(a.Name, b.Name) })
	for _, o := range triggers {
		table := s.Catalog.Object(o.Owner)
		isOthers := o.IsTemporary() && o.Schema != s.TempSchema
		if isOthers || !s.rights().Owns(table) && !s.rights().Has(table, changes, table.GrantedColumns()...) {
			continue
		}
		visit(o, table, s.named("trigger", o.Schema, o.Name).with(row{
			"event_object_catalog": s.database(), "event_object_schema": table.Schema, "event_object_table": table.Name,
		}))
	}
}

func standardTriggerRows(s *Snapshot, add adder) {
	type turn struct {
		table      catalog.OID
		event      catalog.TriggerEvent
		timing     catalog.TriggerTiming
		forEachRow bool
	}
	order := map[turn]int{}
	s.eachStandardTrigger(func(o, table *catalog.Object, names row) {
		d := o.Trigger()
		var condition any
		if d.HasCondition() && s.rights().Owns(table) {
			condition = s.expression(d.Text, table, false)
		}
		for _, event := range shownEvents {
			if d.Events&event == 0 || event == catalog.OnTruncate {
				continue
			}
			key := turn{table.OID, event, d.Timing, d.ForEachRow}
			order[key]++
			add(row{
				"event_manipulation": event.String(), "action_order": order[key], "action_condition": condition,
				"action_statement": s.triggerAction(d), "action_orientation": levelOf(d), "action_timing": string(d.Timing),
				"action_reference_old_table": when(d.OldTable != "", d.OldTable),
				"action_reference_new_table": when(d.NewTable != "", d.NewTable),
			}.with(names))
		}
	})
}

func triggeredColumnRows(s *Snapshot, add adder) {
	s.eachStandardTrigger(func(o, table *catalog.Object, names row) {
		for _, id := range o.Trigger().UpdateOf {
			add(row{"event_object_column": table.Column(id).Name}.with(names))
		}
	})
}

// isWrittenByTrigger reports that a view has an INSTEAD OF trigger for an event.
func (s *Snapshot) isWrittenByTrigger(view *relation, event catalog.TriggerEvent) bool {
	return slices.ContainsFunc(s.Catalog.TriggersOf(view.OID), func(o *catalog.Object) bool {
		return o.Trigger().Timing == catalog.InsteadOf && o.Trigger().Events&event != 0
	})
}

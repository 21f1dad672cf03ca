package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// vary gives the TPC-H queries other constants, within the ranges of the
// specification's substitution parameters. Only query 11 keeps its fraction.
func vary(queries []query, seed uint64) (err error) {
	d := draw{rand.New(rand.NewPCG(seed, 0))}
	for i, q := range queries {
		if queries[i].text, err = applyEdits(q.text, d.edits(q.number)); err != nil {
			return fmt.Errorf("query %d: %w", q.number, err)
		}
	}
	return nil
}

var (
	regions = []string{"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}
	// nations has five to a region, in the order of regions.
	nations = []string{
		"ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE",
		"ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES",
		"CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM",
		"FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM",
		"EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA",
	}
	segments  = strings.Fields("AUTOMOBILE BUILDING FURNITURE HOUSEHOLD MACHINERY")
	shipModes = []string{"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}
	grades    = strings.Fields("ECONOMY LARGE MEDIUM PROMO SMALL STANDARD")
	finishes  = strings.Fields("ANODIZED BRUSHED BURNISHED PLATED POLISHED")
	metals    = strings.Fields("BRASS COPPER NICKEL STEEL TIN")
	colours   = strings.Fields("almond azure blue chocolate coral forest green ivory khaki lemon navy olive red tan white")
	boxSizes  = strings.Fields("JUMBO LG MED SM WRAP")
	boxKinds  = strings.Fields("BAG BOX CAN CASE DRUM JAR PACK PKG")
)

type draw struct{ *rand.Rand }

// edits returns pairs of a query's standard constant and its replacement.
func (d draw) edits(number int) []string {
	switch number {
	case 1:
		return []string{"1998-09-02", date(1998, 12, 1-d.between(60, 120))}
	case 2:
		return []string{"= 15", "= " + d.number(1, 50), "BRASS", d.one(metals), "EUROPE", d.one(regions)}
	case 3:
		return []string{"BUILDING", d.one(segments), "1995-03-15", date(1995, 3, d.between(1, 31))}
	case 4:
		return d.months("1993-07-01", "1993-10-01", 1, 58, 3)
	case 5:
		return append(d.year(), "ASIA", d.one(regions))
	case 6:
		discount := d.between(2, 9)
		return append(d.year(), "0.05", fmt.Sprintf("0.%02d", discount-1), "0.07", fmt.Sprintf("0.%02d", discount+1),
			"< 24", "< "+d.number(24, 25))
	case 7:
		two := d.Perm(len(nations))
		return []string{"FRANCE", nations[two[0]], "GERMANY", nations[two[1]]}
	case 8:
		nation := d.IntN(len(nations))
		return []string{
			"BRAZIL", nations[nation], "AMERICA", regions[nation/5], "ECONOMY ANODIZED STEEL", d.one(grades, finishes, metals),
		}
	case 9:
		return []string{"green", d.one(colours)}
	case 10:
		return d.months("1993-10-01", "1994-01-01", 2, 25, 3)
	case 11:
		return []string{"GERMANY", d.one(nations)}
	case 12:
		two := d.Perm(len(shipModes))
		return append(d.year(), "MAIL", shipModes[two[0]], "SHIP", shipModes[two[1]])
	case 13:
		return []string{"special", d.one(strings.Fields("special pending unusual express")),
			"requests", d.one(strings.Fields("packages requests accounts deposits"))}
	case 14:
		return d.months("1995-09-01", "1995-10-01", 1, 60, 1)
	case 15:
		return d.months("1996-01-01", "1996-04-01", 1, 58, 3)
	case 16:
		return []string{"Brand#45", d.brand(), "MEDIUM POLISHED", d.one(grades, finishes),
			"49, 14, 23, 45, 19, 3, 36, 9", d.distinct(8, 1, 50, "%d")}
	case 17:
		return []string{"Brand#23", d.brand(), "MED BOX", d.one(boxSizes, boxKinds)}
	case 18:
		return []string{"> 300", "> " + d.number(312, 315)}
	case 19:
		var edits []string
		for i, quantity := range []string{"1", "10", "20"} {
			drawn := d.number(max(10*i, 1), 10*i+10)
			edits = append(edits, fmt.Sprintf("Brand#%d%d", i+1, i+2), d.brand(),
				">= "+quantity+"\n", ">= "+drawn+"\n", "<= "+quantity+" + 10", "<= "+drawn+" + 10")
		}
		return edits
	case 20:
		return append(d.year(), "forest", d.one(colours), "CANADA", d.one(nations))
	case 21:
		return []string{"SAUDI ARABIA", d.one(nations)}
	default:
		return []string{"'13', '31', '23', '29', '30', '18', '17'", d.distinct(7, 10, 34, "'%d'")}
	}
}

func (d draw) between(low, high int) int   { return low + d.IntN(high-low+1) }
func (d draw) number(low, high int) string { return strconv.Itoa(d.between(low, high)) }
func (d draw) brand() string               { return "Brand#" + d.number(1, 5) + d.number(1, 5) }

// one joins one word of each list.
func (d draw) one(lists ...[]string) string {
	words := make([]string, len(lists))
	for i, list := range lists {
		words[i] = list[d.IntN(len(list))]
	}
	return strings.Join(words, " ")
}

func (d draw) distinct(count, low, high int, format string) string {
	items := make([]string, count)
	for i, n := range d.Perm(high - low + 1)[:count] {
		items[i] = fmt.Sprintf(format, low+n)
	}
	return strings.Join(items, ", ")
}

// months moves a period to start in a month from low to high, counted from January 1993.
func (d draw) months(start, end string, low, high, length int) []string {
	month := d.between(low, high)
	return []string{start, date(1993, month, 1), end, date(1993, month+length, 1)}
}

func (d draw) year() []string {
	year := d.between(1993, 1997)
	return []string{"1994-01-01", date(year, 1, 1), "1995-01-01", date(year+1, 1, 1)}
}

func date(year, month, day int) string {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

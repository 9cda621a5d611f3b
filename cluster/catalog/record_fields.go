package catalog

// The stored form of each record. See message for the rules.

func (m *meta) fields(c *codec) {
	unsigned(c, 1, &m.lastGroup)
	flag(c, 2, &m.seeded)
	unsigned(c, 3, &m.queuesIndex)
	unsigned(c, 4, &m.accessIndex)
}

func (s *serial) fields(c *codec) {
	unsigned(c, 1, &s.group)
	unsigned(c, 2, &s.last)
}

func (s *Session) fields(c *codec) {
	unsigned(c, 1, &s.Node)
	unsigned(c, 2, &s.Epoch)
}

func (o *Owner) fields(c *codec) {
	nested(c, 1, &o.Session)
	unsigned(c, 2, &o.Conn)
}

func (n *Node) fields(c *codec) {
	unsigned(c, 1, &n.ID)
	text(c, 2, &n.Name)
	text(c, 3, &n.Zone)
	unsigned(c, 4, &n.Status)
	unsigned(c, 5, &n.Epoch)
	flag(c, 6, &n.Serving)
	unsigned(c, 7, &n.Renewals)
	unsigned(c, 8, &n.LocalGroup)
}

func (g *Group) fields(c *codec) {
	unsigned(c, 1, &g.ID)
	unsigned(c, 2, &g.Home)
	ids(c, 3, &g.Members)
	ids(c, 4, &g.Founders)
}

func (v *Vhost) fields(c *codec) {
	text(c, 1, &v.Name)
	text(c, 2, &v.Description)
	texts(c, 3, &v.Tags)
	text(c, 4, &v.DefaultQueueType)
	unsigned(c, 5, &v.Created)
}

func (u *User) fields(c *codec) {
	text(c, 1, &u.Name)
	text(c, 2, &u.PasswordHash)
	text(c, 3, &u.HashingAlgorithm)
	texts(c, 4, &u.Tags)
	unsigned(c, 5, &u.Created)
}

func (p *Permission) fields(c *codec) {
	text(c, 1, &p.User)
	text(c, 2, &p.Vhost)
	text(c, 3, &p.Configure)
	text(c, 4, &p.Write)
	text(c, 5, &p.Read)
}

func (p *TopicPermission) fields(c *codec) {
	text(c, 1, &p.User)
	text(c, 2, &p.Vhost)
	text(c, 3, &p.Exchange)
	text(c, 4, &p.Write)
	text(c, 5, &p.Read)
}

func (p *Parameter) fields(c *codec) {
	text(c, 1, &p.Name)
	text(c, 2, &p.Value)
}

func (p *Policy) fields(c *codec) {
	text(c, 1, &p.Vhost)
	text(c, 2, &p.Name)
	text(c, 3, &p.Pattern)
	text(c, 4, &p.ApplyTo)
	signed(c, 5, &p.Priority)
	table(c, 6, &p.Definition)
}

func (x *Exchange) fields(c *codec) {
	text(c, 1, &x.Vhost)
	text(c, 2, &x.Name)
	text(c, 3, &x.Type)
	flag(c, 4, &x.Durable)
	flag(c, 5, &x.AutoDelete)
	flag(c, 6, &x.Internal)
	text(c, 7, &x.Args)
	text(c, 8, &x.Policy)
	flag(c, 9, &x.HasAlternate)
	text(c, 10, &x.Alternate)
}

func (q *Queue) fields(c *codec) {
	unsigned(c, 1, &q.ID)
	text(c, 2, &q.Vhost)
	text(c, 3, &q.Name)
	flag(c, 4, &q.Durable)
	flag(c, 5, &q.AutoDelete)
	nested(c, 6, &q.Owner)
	text(c, 7, &q.Args)
	text(c, 8, &q.Type)
	text(c, 9, &q.Policy)
	optional(c, 10, &q.Settings)
	unsigned(c, 11, &q.Revision)
}

func (b *Binding) fields(c *codec) {
	text(c, 1, &b.Vhost)
	text(c, 2, &b.Source)
	text(c, 3, &b.Destination)
	flag(c, 4, &b.ToExchange)
	text(c, 5, &b.Key)
	table(c, 6, &b.Args)
}

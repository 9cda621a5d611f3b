package catalog

// The stored form of each command. See message for the rules.

func (c *Batch) fields(f *codec) {
	commands(f, 1, &c.Commands)
}

func (c *Seed) fields(f *codec) {
	commands(f, 1, &c.Commands)
}

func (c *PutNode) fields(f *codec) {
	unsigned(f, 1, &c.ID)
	text(f, 2, &c.Name)
	text(f, 3, &c.Zone)
	unsigned(f, 4, &c.Status)
}

func (c *RemoveNode) fields(f *codec) {
	unsigned(f, 1, &c.ID)
}

func (c *BeginSession) fields(f *codec) {
	unsigned(f, 1, &c.Node)
}

func (c *RenewSession) fields(f *codec) {
	nested(f, 1, &c.Session)
}

func (c *EndSession) fields(f *codec) {
	nested(f, 1, &c.Session)
	unsigned(f, 2, &c.Renewals)
	flag(f, 3, &c.Force)
}

func (c *AddGroup) fields(f *codec) {
	unsigned(f, 1, &c.Home)
	ids(f, 2, &c.Members)
	signed(f, 3, &c.IfGroups)
}

func (c *PlaceGroup) fields(f *codec) {
	unsigned(f, 1, &c.ID)
	unsigned(f, 2, &c.Home)
	ids(f, 3, &c.Members)
}

func (c *PutVhost) fields(f *codec) {
	text(f, 1, &c.Name)
	text(f, 2, &c.Description)
	texts(f, 3, &c.Tags)
	text(f, 4, &c.DefaultQueueType)
}

func (c *DeleteVhost) fields(f *codec) {
	text(f, 1, &c.Name)
}

func (c *PutUser) fields(f *codec) {
	text(f, 1, &c.Name)
	text(f, 2, &c.PasswordHash)
	text(f, 3, &c.HashingAlgorithm)
	texts(f, 4, &c.Tags)
}

func (c *DeleteUser) fields(f *codec) {
	text(f, 1, &c.Name)
}

func (c *PutPermission) fields(f *codec) {
	text(f, 1, &c.User)
	text(f, 2, &c.Vhost)
	text(f, 3, &c.Configure)
	text(f, 4, &c.Write)
	text(f, 5, &c.Read)
}

func (c *DeletePermission) fields(f *codec) {
	text(f, 1, &c.User)
	text(f, 2, &c.Vhost)
}

func (c *PutTopicPermission) fields(f *codec) {
	text(f, 1, &c.User)
	text(f, 2, &c.Vhost)
	text(f, 3, &c.Exchange)
	text(f, 4, &c.Write)
	text(f, 5, &c.Read)
}

func (c *DeleteTopicPermission) fields(f *codec) {
	text(f, 1, &c.User)
	text(f, 2, &c.Vhost)
	text(f, 3, &c.Exchange)
}

func (c *PutParameter) fields(f *codec) {
	text(f, 1, &c.Name)
	text(f, 2, &c.Value)
}

func (c *DeleteParameter) fields(f *codec) {
	text(f, 1, &c.Name)
}

func (c *PutPolicy) fields(f *codec) {
	text(f, 1, &c.Vhost)
	text(f, 2, &c.Name)
	text(f, 3, &c.Pattern)
	text(f, 4, &c.ApplyTo)
	signed(f, 5, &c.Priority)
	table(f, 6, &c.Definition)
}

func (c *DeletePolicy) fields(f *codec) {
	text(f, 1, &c.Vhost)
	text(f, 2, &c.Name)
}

func (c *DeclareExchange) fields(f *codec) {
	text(f, 1, &c.Vhost)
	text(f, 2, &c.Name)
	text(f, 3, &c.Type)
	flag(f, 4, &c.Durable)
	flag(f, 5, &c.AutoDelete)
	flag(f, 6, &c.Internal)
	table(f, 7, &c.Args)
}

func (c *DeleteExchange) fields(f *codec) {
	text(f, 1, &c.Vhost)
	text(f, 2, &c.Name)
	flag(f, 3, &c.IfUnused)
}

func (c *DeclareQueue) fields(f *codec) {
	text(f, 1, &c.Vhost)
	text(f, 2, &c.Name)
	flag(f, 3, &c.Durable)
	flag(f, 4, &c.AutoDelete)
	table(f, 5, &c.Args)
	unsigned(f, 6, &c.Group)
	nested(f, 7, &c.Owner)
}

func (c *DeleteQueues) fields(f *codec) {
	ids(f, 1, &c.IDs)
}

func (c *Bind) fields(f *codec) {
	nested(f, 1, &c.Binding)
	nested(f, 2, &c.Owner)
}

func (c *Unbind) fields(f *codec) {
	nested(f, 1, &c.Binding)
	nested(f, 2, &c.Owner)
}

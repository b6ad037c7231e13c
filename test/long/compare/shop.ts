/** The instant of every comparison. */
export const AT = "2024-03-01 00:00:00";

export const SCHEMA = `
create table customers (customer_id integer primary key, name varchar not null, email varchar unique, country varchar,
  tier varchar not null, signed_up date not null, referred_by integer, credit_limit decimal(10, 2), active boolean not null);
create table products (product_id integer primary key, sku varchar not null unique, category varchar,
  price decimal(8, 2) not null, withdrawn_on date);
create table orders (order_id integer primary key, customer_id integer, ordered_at timestamp not null, shipped_at timestamp,
  status varchar not null, channel varchar, total decimal(10, 2) not null, discount decimal(6, 2), coupon varchar);
create table lines (order_id integer, line_no integer, product_id integer not null, quantity integer not null,
  unit_price decimal(8, 2), primary key (order_id, line_no));
create table visits (customer_id integer, visited_at timestamp not null, page varchar not null, seconds integer, device varchar);
create table balances (customer_id integer, booked_on date, balance decimal(12, 2), primary key (customer_id, booked_on));`;

/** The timed sources and their time columns. */
export const TIMED = { orders: "ordered_at", visits: "visited_at", balances: "booked_on" };

/** Deterministic queries, as people write features. Rows frames and row numbers have a total order. */
export const QUERIES = [
  "select customer_id, count(*) as n, sum(total) as spend from orders where ordered_at >= $at - interval 30 day and status <> 'cancelled' group by customer_id",
  "select c.customer_id, count(o.order_id) as n, coalesce(sum(o.total), 0) as spend from customers c left join orders o on o.customer_id = c.customer_id and o.ordered_at >= $at - interval 90 day group by c.customer_id",
  "select customer_id, count(distinct cast(ordered_at as date)) as days from orders where total > 0 and customer_id is not null group by customer_id",
  "select customer_id, date_diff('day', max(ordered_at), $at) as recency from orders where status in ('paid', 'shipped') group by customer_id having count(*) >= 2",
  "select customer_id, sum(case when ordered_at >= $at - interval 7 day then total else 0 end) as week, sum(case when ordered_at < $at - interval 7 day and ordered_at >= $at - interval 14 day then total else 0 end) as before from orders group by customer_id",
  "select customer_id, count(*) filter (where channel = 'web') as web, count(*) filter (where channel <> 'web' or channel is null) as other, count(coupon) as coupons from orders group by customer_id",
  "select customer_id, sum(coalesce(discount, 0)) / nullif(sum(total), 0) as rate from orders where status = 'paid' group by customer_id",
  "select o.customer_id, count(distinct p.category) as categories from orders o join lines l on l.order_id = o.order_id join products p on p.product_id = l.product_id where l.quantity > 0 group by o.customer_id",
  "select o.customer_id, sum(l.quantity * coalesce(l.unit_price, p.price)) as toys from orders o join lines l on l.order_id = o.order_id join products p on p.product_id = l.product_id where p.category = 'toys' and o.status <> 'returned' and o.ordered_at > $at - interval 90 day group by o.customer_id",
  "select c.customer_id from customers c where c.active and not exists (select 1 from orders o where o.customer_id = c.customer_id and o.ordered_at >= $at - interval 30 day)",
  "select customer_id, tier from customers where customer_id not in (select customer_id from orders where customer_id is not null and status = 'returned')",
  "select c.customer_id, c.country from customers c left join visits v on v.customer_id = c.customer_id and v.page = '/checkout' where v.customer_id is null and c.signed_up < date '2024-01-01'",
  "select c.customer_id, (select count(*) from orders o where o.customer_id = c.customer_id and o.total >= 100) as big, (select max(v.seconds) from visits v where v.customer_id = c.customer_id and v.device = 'phone') as longest from customers c",
  "select order_id, sum(total) over (partition by customer_id order by ordered_at, order_id rows between unbounded preceding and current row) as running from orders where status <> 'cancelled'",
  "select order_id, avg(total) over (partition by customer_id order by ordered_at, order_id rows between 3 preceding and 1 preceding) as usual from orders",
  "select order_id, count(*) over (partition by customer_id order by ordered_at range between interval 7 day preceding and current row) as burst from orders where customer_id is not null",
  "select customer_id, booked_on, min(balance) over (partition by customer_id order by booked_on rows between 6 preceding and current row) as low from balances",
  "select customer_id, booked_on, avg(coalesce(balance, 0)) over (partition by customer_id order by booked_on range between interval 30 day preceding and interval 1 day preceding) as usual from balances",
  "select customer_id, booked_on, last_value(balance ignore nulls) over (partition by customer_id order by booked_on rows between unbounded preceding and current row) as filled from balances",
  "select distinct customer_id, last_value(channel) over (partition by customer_id order by ordered_at, order_id rows between unbounded preceding and unbounded following) as channel from orders where total > 10",
  "select customer_id, visited_at, sum(seconds) over (partition by customer_id order by visited_at range between interval 30 minute preceding and current row) as busy from visits where page like '/product%'",
  "select product_id, count(*) over (partition by category order by price range between 5 preceding and 5 following) as rivals from products where withdrawn_on is null",
  "with daily as (select cast(ordered_at as date) as sold_on, sum(total) as spend from orders where status = 'paid' group by 1) select sold_on, sum(spend) over (order by sold_on rows between 2 preceding and 2 following) as smooth from daily",
  "select order_id, line_no, sum(quantity) over (partition by order_id order by line_no rows between current row and unbounded following) as remaining from lines where quantity <> 0",
  "select order_id, max(total) over (partition by customer_id order by ordered_at, order_id rows between unbounded preceding and 1 preceding) < total as record from orders",
  "select customer_id, count(*) as dips from (select customer_id, balance, max(balance) over (partition by customer_id order by booked_on rows between 2 preceding and current row) as peak from balances) t where balance < peak * 0.5 group by customer_id",
  "select customer_id, total as latest from orders where status <> 'cancelled' qualify row_number() over (partition by customer_id order by ordered_at desc, order_id desc) = 1",
  "select customer_id, sum(total) as top3 from (select customer_id, total, rank() over (partition by customer_id order by total desc) as place from orders) t where place <= 3 group by customer_id",
  "with gaps as (select customer_id, date_diff('day', lag(ordered_at) over (partition by customer_id order by ordered_at, order_id), ordered_at) as gap from orders) select customer_id, count(gap) as gaps, count(*) filter (where gap > 30) as lapses from gaps group by customer_id",
  "select order_id, rank() over (partition by channel order by discount desc nulls last) as place from orders where coupon is not null",
  "select customer_id from orders where total >= 500 union select customer_id from visits where page = '/pricing'",
  "select customer_id, count(*) as touches from (select customer_id, ordered_at as seen from orders union all select customer_id, visited_at from visits) t where seen >= $at - interval 14 day group by customer_id",
  "select customer_id, count(*) as days from (select customer_id, cast(ordered_at as date) as seen from orders where channel = 'app' union select customer_id, cast(visited_at as date) from visits where device = 'phone') t group by customer_id",
  "select customer_id from visits where seconds > 60 except select customer_id from orders where status = 'paid'",
  "select customer_id from orders where channel = 'web' intersect select customer_id from orders where channel = 'store'",
  "select customer_id, sum(amount) as net from (select customer_id, total as amount from orders where status = 'paid' union all select customer_id, -total from orders where status = 'returned' union all select customer_id, -discount from orders where discount is not null) t group by customer_id",
  "select customer_id, 'big' as reason from orders where total > 1000 union all select customer_id, 'overdrawn' from balances where balance < -100",
  "select product_id from lines where quantity >= 12 union select product_id from products where price < 9.99 and category is not null",
  "with people as (select referred_by as id from customers where tier = 'gold' union select customer_id from customers where credit_limit >= 2500) select p.id, count(o.order_id) as n from people p left join orders o on o.customer_id = p.id group by p.id",
  "select country from customers where active union all select country from customers where signed_up >= date '2024-01-01' except all select country from customers where tier = 'basic'",
  "with bought as (select customer_id, count(*) as n from orders group by customer_id), seen as (select customer_id, count(*) as n from visits group by customer_id) select coalesce(b.customer_id, s.customer_id) as customer_id, coalesce(b.n, 0) as orders, s.n as visits from bought b full join seen s on s.customer_id = b.customer_id",
  "select r.customer_id, count(c.customer_id) as referrals, count(distinct c.country) as countries from customers r left join customers c on c.referred_by = r.customer_id and c.signed_up > r.signed_up group by r.customer_id",
  "select a.order_id, count(b.order_id) as earlier from orders a left join orders b on b.customer_id = a.customer_id and b.ordered_at < a.ordered_at and b.ordered_at >= a.ordered_at - interval 7 day group by a.order_id",
  "select o.order_id, count(distinct v.page) as pages from orders o join visits v on v.customer_id = o.customer_id and v.visited_at between o.ordered_at - interval 1 hour and o.ordered_at group by o.order_id",
  "select b.customer_id, b.balance from balances b where b.booked_on = (select max(x.booked_on) from balances x where x.customer_id = b.customer_id and x.balance is not null)",
  "select o.customer_id, count(*) as above from orders o where o.total > (select avg(x.total) from orders x where x.customer_id = o.customer_id and x.status <> 'cancelled') group by o.customer_id",
  "select customer_id, avg(date_diff('hour', ordered_at, shipped_at)) as hours, count(*) filter (where shipped_at > ordered_at + interval 2 day) as late from orders where shipped_at is not null and shipped_at < $at group by customer_id",
  "select customer_id, case when credit_limit is null then 'none' when credit_limit < 500 then 'low' when credit_limit <= 2500 then 'middle' else 'high' end as band from customers where country in ('GB', 'FR') and email like '%@example.com'",
  "select customer_id, count(*) as weekend from orders where extract(isodow from ordered_at) >= 6 and extract(hour from ordered_at) < 12 group by customer_id",
  "select customer_id, date_trunc('month', ordered_at) as month_of, sum(total - coalesce(discount, 0)) as net from orders where year(ordered_at) = 2024 group by 1, 2 having sum(total) > 100",
  "select p.product_id, coalesce(sum(l.quantity), 0) as units, count(distinct l.order_id) as baskets from products p left join lines l on l.product_id = p.product_id where p.withdrawn_on is null or p.withdrawn_on > cast($at as date) group by p.product_id",
  "select a.product_id, count(distinct b.product_id) as companions from lines a join lines b on b.order_id = a.order_id and b.product_id <> a.product_id group by a.product_id having count(distinct a.order_id) > 1",
  "select distinct c.country, o.channel from customers c join orders o on o.customer_id = c.customer_id where lower(o.coupon) = 'spring' and c.tier <> 'basic'",
  "select c.customer_id, b.balance / nullif(c.credit_limit, 0) as used from customers c left join balances b on b.customer_id = c.customer_id and b.booked_on = cast($at as date) - 1 where c.active",
  "select customer_id, count(*) as views, count(distinct device) as devices, avg(seconds) as dwell from visits where visited_at >= $at - interval 1 day and page not like '/admin%' group by customer_id having count(*) > 3",
  "select a.order_id, count(*) as twins from orders a join orders b on b.coupon is not distinct from a.coupon and b.total = a.total and b.order_id > a.order_id group by a.order_id",
  "with baskets as (select order_id, sum(quantity) as units from lines group by order_id) select c.tier, max(b.units) as most, count(*) as n from customers c join orders o on o.customer_id = c.customer_id left join baskets b on b.order_id = o.order_id where o.total between 10 and 500 group by c.tier",
  "select c.customer_id, exists (select 1 from orders o join lines l on l.order_id = o.order_id where o.customer_id = c.customer_id and l.quantity < 0) as returns from customers c where length(trim(c.name)) > 3",
  "select count(*) as n, count(distinct customer_id) as buyers, coalesce(max(discount), 0) as best from orders where coupon is distinct from 'STAFF' and total * 0.2 >= discount",
  "select customer_id, string_agg(distinct channel, ',' order by channel) as channels, median(total) as middle from orders where substr(coupon, 1, 3) = 'VIP' or total >= 250.5 group by customer_id",
  "select l.order_id, count(*) as marked_down from lines l join products p on p.product_id = l.product_id where l.unit_price <= p.price - 1 and p.sku like 'A-%' and l.quantity % 6 = 0 group by l.order_id",
  "select v.device, count(*) as n from (select distinct customer_id, device from visits where seconds >= 5) v join customers c on c.customer_id = v.customer_id where date_diff('day', c.signed_up, cast($at as date)) <= 90 group by v.device",
];

/** Pairs that give the same rows on every database that keeps the schema. Many rely on its keys or NOT NULL. */
export const EQUIVALENT = [
  ["select distinct customer_id, tier from customers", "select customer_id, tier from customers"],
  ["select count(distinct sku) as n from products", "select count(*) as n from products"],
  ["select count(distinct email) as n from customers", "select count(email) as n from customers"],
  ["select distinct order_id, line_no from lines", "select order_id, line_no from lines"],
  ["select channel, count(status) as n from orders group by 1", "select channel, count(*) as n from orders group by 1"],
  ["select order_id from orders where total is not null", "select order_id from orders"],
  ["select order_id from orders where ordered_at < $at", "select order_id from orders"],
  ["select customer_id from balances where booked_on < cast($at as date)", "select customer_id from balances"],
  ["select order_id from lines where quantity > 5", "select order_id from lines where quantity >= 6"],
  ["select order_id from orders where total > 9.99", "select order_id from orders where total >= 10"],
  ["select order_id from orders where not (discount > 5)", "select order_id from orders where discount <= 5"],
  [
    "select o.order_id, o.total from orders o left join customers c on c.customer_id = o.customer_id",
    "select order_id, total from orders",
  ],
  [
    "select o.order_id from orders o join customers c on c.customer_id = o.customer_id where c.active",
    "select order_id from orders where customer_id in (select customer_id from customers where active)",
  ],
  [
    "select c.name from customers c left join orders o on o.customer_id = c.customer_id where o.total > 100",
    "select c.name from orders o join customers c on c.customer_id = o.customer_id and o.total > 100",
  ],
  [
    "select product_id from products where product_id not in (select product_id from lines)",
    "select p.product_id from products p left join lines l on l.product_id = p.product_id where l.order_id is null",
  ],
  [
    "select c.customer_id, (select count(*) from visits v where v.customer_id = c.customer_id) as n from customers c",
    "select c.customer_id, count(v.page) as n from customers c left join visits v on v.customer_id = c.customer_id group by 1",
  ],
  [
    "select order_id from orders where year(ordered_at) = 2023",
    "select order_id from orders where ordered_at >= timestamp '2023-01-01' and ordered_at < timestamp '2024-01-01'",
  ],
  [
    "select page from visits where cast(visited_at as date) = date '2024-02-29'",
    "select page from visits where visited_at >= $at - interval 1 day",
  ],
  [
    "select page from visits where page like '/product%'",
    "select page from visits where substr(page, 1, 8) = '/product'",
  ],
  [
    "select order_id from orders where channel = 'web' or total > 100",
    "select order_id from orders where channel = 'web' union select order_id from orders where total > 100",
  ],
  [
    "select order_id from orders where status = 'paid' union select order_id from orders where status = 'returned'",
    "select order_id from orders where status = 'paid' union all select order_id from orders where status = 'returned'",
  ],
  [
    "select customer_id, count(case when channel = 'web' then 1 end) as n from orders group by 1",
    "select customer_id, count(*) filter (where channel = 'web') as n from orders group by 1",
  ],
  [
    "select customer_id, booked_on, sum(balance) over (partition by customer_id order by booked_on rows unbounded preceding) as s from balances",
    "select customer_id, booked_on, sum(balance) over (partition by customer_id order by booked_on) as s from balances",
  ],
  [
    "select a.order_id, sum(b.total) as s from orders a join orders b on b.status = a.status and b.ordered_at <= a.ordered_at group by 1",
    "select order_id, sum(total) over (partition by status order by ordered_at) as s from orders",
  ],
  [
    "select customer_id, balance from balances b where booked_on = (select max(booked_on) from balances x where x.customer_id = b.customer_id)",
    "select customer_id, balance from balances qualify row_number() over (partition by customer_id order by booked_on desc) = 1",
  ],
  [
    "select p.category, sum(l.quantity) as units from products p join lines l on l.product_id = p.product_id group by 1",
    "select p.category, sum(l.units) as units from products p join (select product_id, sum(quantity) as units from lines group by 1) l on l.product_id = p.product_id group by 1",
  ],
  [
    "select status, sum(cast(total as double) / 7) as s from orders where total > 0 group by 1",
    "select status, sum(cast(total as double)) / 7 as s from orders where total > 0 group by 1",
  ],
  [
    "select device, avg(seconds) as dwell from visits group by 1",
    "select device, sum(seconds) / nullif(count(seconds), 0) as dwell from visits group by 1",
  ],
  [
    "select customer_id, count(distinct page) as n from visits group by 1",
    "select customer_id, count(*) as n from (select distinct customer_id, page from visits) t group by 1",
  ],
  [
    "select customer_id from visits intersect select customer_id from orders",
    "select distinct customer_id from visits v where exists (select 1 from orders o where o.customer_id is not distinct from v.customer_id)",
  ],
  [
    "select order_id from orders order by total desc, order_id limit 2",
    "select order_id from orders qualify row_number() over (order by total desc, order_id) <= 2",
  ],
  ["select name from customers order by name", "select name from customers order by customer_id desc"],
];

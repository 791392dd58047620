"""The customers and orders that the shop opens with."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from okayed.demo.models import Customer, Order

VISITOR = "maya@example.com"
"""The customer whom the chat's visitor plays. The seed leaves her orders alone."""

# (email, name, days as a customer): [(order, item, cents, status, days ago)]
ORDERS = {
    (VISITOR, "Maya Chen", 840): [
        ("ORD-483377", "Cast-iron skillet", 3800, "processing", 1),
        ("ORD-483105", "Linen apron", 2450, "shipped", 3),
        ("ORD-482913", "Blender", 4990, "delivered", 6),
        ("ORD-481764", "Gooseneck kettle", 6400, "delivered", 15),
        ("ORD-479250", "Chef’s knife", 12900, "delivered", 41),
        ("ORD-478031", "Stand mixer", 34900, "delivered", 58),
    ],
    ("tomas@example.com", "Tomás Rivera", 410): [("ORD-482650", "Stoneware dinner set", 8900, "delivered", 8)],
    ("aisha@example.com", "Aisha Bello", 1260): [("ORD-482188", "Espresso machine", 64900, "delivered", 12)],
    ("jonas@example.com", "Jonas Weber", 25): [("ORD-483391", "Dutch oven", 11500, "processing", 1)],
    ("hana@example.com", "Hana Sato", 190): [("ORD-482807", "Walnut cutting board", 5600, "delivered", 7)],
    ("leo@example.com", "Leo Martin", 95): [("ORD-476412", "Waffle iron", 7250, "delivered", 88)],
    ("nora@example.com", "Nora Haddad", 600): [("ORD-482301", "Pepper mill", 2800, "delivered", 11)],
    ("felix@example.com", "Felix Novak", 720): [("ORD-481932", "Copper stockpot", 28500, "delivered", 14)],
    ("greta@example.com", "Greta Lund", 330): [("ORD-480977", "Sous vide cooker", 17900, "delivered", 24)],
    ("victor@example.com", "Victor Hale", 13): [("ORD-482044", "Knife set", 23900, "delivered", 13)],
    ("chidi@example.com", "Chidi Okafor", 505): [("ORD-482733", "Tagine", 7800, "delivered", 8)],
    ("mei@example.com", "Mei Lin", 980): [("ORD-481518", "Toaster", 9450, "delivered", 18)],
    ("ruth@example.com", "Ruth Abrams", 60): [("ORD-482866", "Marble cake stand", 4700, "delivered", 6)],
}


@transaction.atomic
def stock_shop() -> None:
    today = timezone.localdate()
    customers = [Customer(email=email, name=name, joined_on=today - timedelta(days)) for email, name, days in ORDERS]
    orders = [
        Order(id=number, customer=who, item=item, total_cents=cents, status=status, placed_on=today - timedelta(days))
        for who, bought in zip(customers, ORDERS.values(), strict=True)
        for number, item, cents, status, days in bought
    ]
    Customer.objects.bulk_create(customers, ignore_conflicts=True)
    Order.objects.bulk_create(orders, ignore_conflicts=True)

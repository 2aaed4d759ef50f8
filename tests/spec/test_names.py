import pytest

from planroom.spec.names import plural


@pytest.mark.parametrize(
    ("name", "many"),
    [
        ("GymClass", "gym_classes"),
        ("Person", "people"),
        ("Shelf", "shelves"),
        ("BreadKnife", "bread_knives"),
        ("SensorData", "sensor_data"),
        ("Cafe", "cafes"),
        ("GunSafe", "gun_safes"),
        ("PizzaSlice", "pizza_slices"),
        ("Blouse", "blouses"),
        ("Quota", "quotas"),
        ("Cafeteria", "cafeterias"),
    ],
)
def test_a_table_is_named_by_its_english_plural(name, many):
    assert plural(name) == many

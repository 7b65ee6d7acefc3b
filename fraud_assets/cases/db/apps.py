from django.apps import AppConfig


class Cases(AppConfig):
    name = "fraud_assets.cases.db"
    label = "cases"

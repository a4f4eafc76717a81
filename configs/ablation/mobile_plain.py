_base_ = "../_base_/mobile_ablation.py"
